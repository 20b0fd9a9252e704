//! What the guest can do to the emulator, and what each becomes.

use stepwind_emu::{
    Subject,
    program::{Function, Revision, Segment},
};
use unwind_core::{
    Arch, CodeEntry, CodeKind, Ending, Os, Register, View,
    native::{FramePointer, SystemTables},
};

use crate::{
    program::{CODE, DATA, ION, chain, on, on_both},
    watch::{assert_fails, each_stop, planted, run, run_with, stacks},
};

#[test]
fn a_fault_names_its_instruction_and_its_cause() {
    let cases: [(&[u8], &[u32], &str); 6] = [
        (&[0x48, 0x8b, 0x00], &[0xf940_0000], "reads unmapped memory near 0x0"),
        (&[0x48, 0x89, 0x00], &[0xf900_0000], "writes to unmapped memory"),
        (&[0x48, 0x89, 0x01], &[0xf900_0040], "writes to read-only memory"),
        (&[0xff, 0xe0], &[0xd61f_0000], "sends control to 0x0, which is not code"),
        (&[0xcc], &[0xd420_0000], "traps"),
        (&[0x0f, 0x05], &[0xd400_0001], "system call"),
    ];
    for (x86_64, aarch64, cause) in cases {
        for program in on_both(|b| {
            b.function("main")
                .address("main")
                .jump("f")
                .function("f")
                .either(x86_64, aarch64)
                .ret();
        }) {
            assert_fails(&program, &["f+0 (`", cause]);
        }
    }
    assert_fails(&on(Arch::X86_64, |b| _ = b.function("f").x86_64(&[0xf4])), &["(`hlt`) halts"]);
    assert_fails(&on(Arch::X86_64, |b| _ = b.function("f").x86_64(&[0x0f, 0x0b])), &["(`ud2`)"]);
}

#[test]
fn an_entry_that_is_not_code_is_an_error() {
    for mut program in chain() {
        program.entry = DATA;
        assert_fails(&program, &["0x480000, which is not code"]);
    }
}

#[test]
fn reaching_an_import_names_it() {
    for mut program in on_both(|b| _ = b.function("f").either(&[0xff, 0xd7], &[0xd63f_0000])) {
        program.arguments = vec![0x9000_0000];
        program.imports = vec![(0x9000_0000..0x9001_0000, "puts".into())];
        assert_fails(&program, &["f+0", "`puts`, an unresolved import"]);
    }
}

#[test]
fn vector_code_that_unicorn_miscomputes_is_refused() {
    let with = |bytes: &[u8]| on(Arch::X86_64, |b| _ = b.function("f").x86_64(bytes).ret());
    assert_fails(&with(&[0xc5, 0xf1, 0xef, 0xc2]), &["`vpxor xmm0, xmm1, xmm2`", "AVX"]);
    assert_fails(&with(&[0xc5, 0xfd, 0x6f, 0xc1]), &["`vmovdqa ymm0, ymm1`", "AVX"]);
    // vmovdqa xmm0, xmm1; vzeroupper; cpuid
    let harmless = with(&[0xc5, 0xf9, 0x6f, 0xc1, 0xc5, 0xf8, 0x77, 0x0f, 0xa2]);
    let mut stops = 0;
    assert_eq!((each_stop(&harmless, |_| stops += 1), stops), (None, 4));
}

#[test]
fn aarch64_sp_may_be_misaligned_only_while_it_is_not_a_base() {
    let with = |words: &[u32]| {
        on(Arch::Aarch64, |b| _ = b.function("f").move_sp(-8).aarch64(words).move_sp(8).ret())
    };
    assert_eq!(each_stop(&with(&[]), |_| {}), None);
    assert_fails(&with(&[0xf900_03e0]), &["f+4 (`str x0, [sp]`)", "multiple of 16"]);
}

#[test]
fn a_repeated_instruction_stops_once_for_each_round() {
    // mov ecx, 3; rep stosb
    let mut program =
        on(Arch::X86_64, |b| _ = b.function("f").x86_64(&[0xb9, 3, 0, 0, 0, 0xf3, 0xaa]).ret());
    program.arguments = vec![DATA];
    let mut offsets = Vec::new();
    each_stop(&program, |stop| offsets.push(stop.pc() - CODE));
    assert_eq!(offsets, [0, 5, 5, 5, 7]);
}

#[test]
fn code_that_the_guest_rewrites_is_decoded_again() {
    for mut program in on_both(|b| {
        b.function("main").enter().call("f").address("f");
        // Stores a `ret` over the first instruction of `f`.
        b.either(&[0xc6, 0x01, 0xc3], &[0xb940_0441, 0xb900_0041, 0xd503_3fdf]).call("f").exit();
        b.function("f").nop().ret();
    }) {
        program.segments[0].writable = true;
        let (mut inside, mut all) = (Vec::new(), Vec::new());
        let error = each_stop(&program, |stop| {
            inside.extend((stop.function().name == "f").then(|| stop.instruction()));
            all.push(stop.pc());
        });
        assert_eq!(error, None);
        assert_eq!(inside, ["nop", "ret", "ret"]);
        assert!(all.windows(2).all(|pair| pair[0] != pair[1]), "a restarted store is one stop");
    }
}

#[test]
fn a_revision_renames_code_and_updates_the_code_table() {
    for mut program in on_both(|b| {
        b.function("main").enter().call("old").label("free").call("old").exit();
        b.function("old").ret();
    }) {
        let range = program.functions[1].range.clone();
        let mut revision =
            Revision::new(program.functions[0].regions[0].range.start, range.clone());
        revision.functions = vec![Function::new("new", range.clone())];
        program.revisions = vec![revision];
        program.code_table.insert(CodeEntry::new(range, ION, CodeKind::Glue));
        assert_eq!(
            stacks(&program, View::Physical),
            ["main", "old main", "main", "new main", "main"]
        );

        let mut entries = Vec::new();
        let subject = planted(View::Script, |sample, _| {
            entries.push(sample.code_table.entries().len());
            Ok(Ending::Root)
        });
        run(&program, subject);
        assert_eq!(entries, [1, 1, 1, 1, 0, 0, 0, 0]);
    }
}

#[test]
fn segments_may_share_a_page() {
    for mut program in
        on_both(|b| _ = b.function("f").either(&[0x48, 0x89, 0x07], &[0xf900_0000]).ret())
    {
        program.segments.push(Segment::data(CODE + 0x800, vec![0; 8]));
        program.arguments = vec![CODE + 0x800];
        assert_eq!(each_stop(&program, |_| {}), None);
    }
}

#[test]
fn the_root_keeps_each_calling_convention_and_ends_each_kind_of_walk() {
    for mut program in on_both(|b| _ = b.function("f").enter().label("body").exit()) {
        for &os in Os::ALL {
            let arch = program.process.arch;
            (program.process.os, program.arguments) = (os, vec![11, 22]);
            each_stop(&program, |stop| {
                let get = |register: Register| stop.registers().get(register).unwrap();
                assert_eq!(get(arch.argument_registers(os)[1]), 22);
                let root_sp = stop.truth(View::Physical).get(1).unwrap().sp.unwrap();
                assert_eq!(root_sp % 16, 0);
                if stop.number() == 0 && arch == Arch::X86_64 {
                    assert!(get(arch.frame_pointer()) - root_sp >= 32, "shadow space");
                }
            });
            let walked = run(&program, Subject::new("fp", Box::new(FramePointer::default())));
            let body = program.functions[0].regions[0].range.start - CODE;
            assert!(walked.findings.iter().all(|finding| finding.offset != body));
        }
    }
}

#[test]
fn the_root_has_a_table_for_each_system() {
    for mut program in on_both(|b| _ = b.function("f").ret()) {
        for &os in Os::ALL {
            program.process.os = os;
            each_stop(&program, |stop| {
                let root = stop.truth(View::Physical).get(1).unwrap();
                let unwind_core::Location::Code(at) = root.location else { panic!("not code") };
                let mut tables = SystemTables::default();
                unwind_core::Unwinder::attach(&mut tables, stop.process()).unwrap();
                let step = stop.with_sample(Default::default(), |sample| {
                    let mut sample = sample.clone();
                    sample.sp = root.sp.unwrap();
                    tables.step(&sample, at).unwrap()
                });
                assert_eq!(step.caller, Ok(None), "{os}: {}", step.rule);
                assert_ne!(step.method, unwind_core::Method::Leaf);
            });
        }
    }
}

#[test]
fn an_endless_loop_ends_at_the_limit() {
    for program in on_both(|b| _ = b.function("f").jump("f")) {
        let subject = planted(View::Script, |_, _| Ok(Ending::Root));
        let run = run_with(&program, subject, |options| options.max_stops = 100);
        assert_eq!(run.stops, 100);
        assert!(run.error.unwrap().contains("still running after 100 stops, at f+0"));
    }
}

#[test]
fn a_run_of_exactly_the_limit_is_whole() {
    for program in on_both(|b| _ = b.function("f").nop().ret()) {
        let subject = planted(View::Script, |_, _| Ok(Ending::Root));
        assert!(run_with(&program, subject, |options| options.max_stops = 2).as_expected);
    }
}

#[test]
fn endless_recursion_is_found_without_judging_every_level() {
    for program in on_both(|b| _ = b.caller("f", "f")) {
        let run = run(&program, planted(View::Script, |_, _| Ok(Ending::Root)));
        assert!(run.error.unwrap().contains("the recursion may never end"));
        assert!(run.stops < 5000);
    }
}

#[test]
fn deep_recursion_that_ends_is_judged_throughout() {
    for mut program in on_both(|b| {
        b.function("f").enter().count_down("again").exit().label("again").call("f").exit();
    }) {
        program.arguments = vec![700];
        let run = run(&program, planted(View::Script, |_, _| Ok(Ending::Root)));
        assert_eq!((run.error, run.verdicts.judged()), (None, 700 * 7 - 1));
    }
}

#[test]
fn running_out_of_stack_is_called_an_overflow() {
    // sub rsp, 0x1000000, or sub sp, sp, #0xfff000
    for program in on_both(|b| {
        _ = b.function("f").either(&[0x48, 0x81, 0xec, 0, 0, 0, 1], &[0xd17f_ffff]).ret()
    }) {
        assert_fails(&program, &["f+0", "overflows the stack"]);
    }
}

#[test]
#[should_panic = "from the observer"]
fn a_panic_in_a_hook_reaches_the_caller() {
    each_stop(&chain()[0], |_| panic!("from the observer"));
}
