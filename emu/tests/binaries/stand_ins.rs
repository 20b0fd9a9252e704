//! The imports that compilers add on their own. The functions of `implicit.c` trap if they find a
//! wrong value.

use std::collections::BTreeSet;

use stepwind_emu::{Options, Program, Sampler};
use unwind_core::native::{FramePointer, Windows};

use crate::fixture::{assert_returns, endings, load};
use crate::judge::{natively, sites, with};

const PE: &[&str] = &["implicit.x86_64.dll", "implicit.aarch64.dll"];
const OTHERS: &[&str] = &["implicit.dylib", "implicit.x86_64.so", "implicit.aarch64.so"];
const ARGUMENTS: &[u64] = &[1, 2, 3, 4];

fn programs(files: &[&str], entry: &str) -> Vec<Program> {
    files.iter().flat_map(|file| load(file, Some(entry), ARGUMENTS).unwrap()).collect()
}

/// The functions in which a walk that is never right about a leaf goes wrong.
fn leaves_run(program: &Program) -> BTreeSet<String> {
    let run = with(FramePointer::default(), program, &Options::default());
    assert_eq!(run.error, None);
    run.findings.into_iter().map(|finding| finding.function).collect()
}

#[test]
fn stand_ins_compute_what_the_c_library_does_and_have_true_tables() {
    for entry in ["copies", "fills", "searches", "large_frame"] {
        for program in programs(&[PE, OTHERS].concat(), entry) {
            let module = program.process.modules.iter().find(|module| module.name == "stand-ins");
            let range = &module.unwrap().range;
            let names = program.functions.iter().filter(|f| range.contains(&f.range.start));
            let names: Vec<_> = names.map(|function| format!("{}+", function.name)).collect();
            assert!(names.contains(&"memmove+".into()));
            for sampler in [Sampler::Signal, Sampler::Copy] {
                let mut wrong = sites(&natively(&program, sampler));
                wrong.retain(|site| names.iter().any(|name| site.starts_with(name)));
                assert_eq!(wrong, [""; 0], "{entry} in {}", program.name);
            }
        }
    }
}

#[test]
fn stand_ins_keep_their_callers_registers() {
    let mut options = Options::default();
    options.registers = true;
    for entry in ["copies", "fills", "searches"] {
        for program in programs(PE, entry) {
            assert_eq!(sites(&with(Windows::default(), &program, &options)), [""; 0]);
        }
    }
}

#[test]
fn a_large_frame_is_probed_on_windows_and_a_weak_probe_is_not_null_on_macos() {
    for program in programs(PE, "large_frame") {
        assert!(leaves_run(&program).contains("__chkstk"), "{}", program.name);
    }
    for program in programs(&["implicit.dylib"], "darwin_probe") {
        assert!(leaves_run(&program).iter().any(|name| name.ends_with("__chkstk_darwin")));
    }
}

#[test]
fn a_stack_protector_has_a_guard_to_read() {
    for program in programs(OTHERS, "large_frame") {
        assert!(program.imports.iter().any(|(_, name)| name == "__stack_chk_fail"));
    }
    assert_returns(OTHERS, Some("large_frame"), ARGUMENTS);
}

#[test]
fn integers_of_128_bits_divide_with_either_sign() {
    for program in programs(OTHERS, "divisions") {
        let run = leaves_run(&program);
        for name in ["__divti3", "__modti3", "__udivti3", "__umodti3"] {
            assert!(run.contains(name), "{name} in {}", program.name);
        }
    }
}

#[test]
fn thread_locals_have_their_first_values_on_windows_and_macos() {
    assert_returns(&[PE, &["implicit.dylib"]].concat(), Some("thread_locals"), ARGUMENTS);
}

#[test]
fn a_checked_function_traps_if_there_is_no_room() {
    for (name, error) in endings(&[PE, OTHERS].concat(), Some("overflow"), &[]) {
        assert!(
            error.as_ref().is_some_and(|error| error.contains("__memset_chk+")),
            "{name}: {error:?}"
        );
    }
}

#[test]
fn a_file_that_needs_none_gets_no_module_for_them() {
    assert_eq!(programs(&["linking.x86_64.dll"], "pointers")[0].process.modules.len(), 1);
}
