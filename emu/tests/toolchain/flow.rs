//! Signals, second stacks and odd returns: the programs of `fixtures/flow`, whose first comments say
//! what is true.

use std::{collections::BTreeSet, fs, ops::ControlFlow, path::Path};

use stepwind_emu::{
    Launch, Options, Program, Run, Subject, Verdict, check,
    load::Binary,
    observe,
    report::{Doubt, TableDiagnosis},
};
use tempfile::TempDir;
use unwind_core::{Arch, View, native::Dwarf};

use crate::command::run_in;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/flow");

fn build(compiler: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    run_in(Path::new(SOURCES), &format!("{compiler} -o {}/a.out", folder.path().display()));
    folder
}

fn dwarf() -> [Subject<'static>; 1] {
    [Subject::new("dwarf", Box::new(Dwarf::default()))]
}

/// One way of building and running a program.
struct Trial {
    label: String,
    /// What `dwarf` got at the start of each call of `probe`.
    verdicts: Vec<Verdict>,
    /// The program's own functions that were blamed.
    blamed: BTreeSet<(String, String)>,
    run: Run,
}

/// Runs a program on both architectures, with its function called and with `--run`, and holds the
/// oracle to the stacks in its comment.
fn trials(arguments: &str, whole_stacks: bool) -> Vec<Trial> {
    let name = arguments.split(' ').next().unwrap();
    let source = fs::read_to_string(Path::new(SOURCES).join(name)).unwrap();
    let mut all = Vec::new();
    for arch in Arch::ALL {
        let folder = build(&format!("{arch}-linux-gnu-gcc -O2 -static {arguments}"));
        let path = folder.path().join("a.out");
        let mut programs = vec![Launch::new(&path, [""; 0]).load().unwrap()];
        if !source.contains("fopen(") {
            programs.push(Binary::open(path).unwrap().load(arch, None, &[]).unwrap());
        }
        for program in programs {
            let label = format!("{arguments} on {arch}, launched: {}", program.is_launched());
            all.push(trial(&program, &source, whole_stacks, label));
        }
    }
    all
}

fn trial(program: &Program, source: &str, whole_stacks: bool, label: String) -> Trial {
    let declarations =
        source.lines().filter(|line| line.contains("OWN") || line.contains("FUNCTION("));
    let words = declarations.flat_map(|line| {
        line.split('{').next().unwrap().split(|c: char| !c.is_alphanumeric() && c != '_')
    });
    let own: BTreeSet<_> = words.chain(["probe", "main"]).collect();
    let mut options = Options::default();
    options.whole_stacks = whole_stacks;

    let (mut stacks, mut verdicts) = (Vec::new(), Vec::new());
    let mut observed = observe(program, &mut dwarf(), &options, |stop| {
        if stop.function().name == "probe" && stop.function().range.start == stop.pc() {
            let frames = stop.named_truth(View::Physical);
            let names = frames.iter().map(|frame| match frame.name.base() {
                "__restore_rt" | "__kernel_rt_sigreturn" => "signal",
                name => name.trim_end_matches(".cold"),
            });
            stacks.push(
                names
                    .filter(|name| *name == "signal" || own.contains(name))
                    .collect::<Vec<_>>()
                    .join(" "),
            );
            verdicts.extend(stop.judgements().map(|judgement| judgement.verdict()));
        }
        ControlFlow::Continue(())
    });
    assert_eq!(observed.error, None, "{label}");
    let expected = source.lines().filter_map(|line| line.strip_prefix(" *   "));
    let expected: Vec<_> = expected.map(|line| line.trim_end_matches(" */")).collect();
    assert_eq!(stacks, expected, "{label}");

    let run = observed.runs.remove(0);
    assert_eq!(run.findings, check(program, &mut dwarf(), &options)[0].findings, "{label}");
    let blames = run.findings.iter().filter_map(|finding| finding.blame.as_ref());
    let blames = blames.filter(|blame| own.contains(blame.frame.base()));
    let blamed =
        blames.map(|blame| (blame.frame.base().into(), format!("{:?}", blame.table))).collect();
    Trial { label, verdicts, blamed, run }
}

impl Trial {
    fn is_exact(&self) {
        assert!(
            self.verdicts.iter().all(|&verdict| verdict == Verdict::Exact),
            "{}: {:?}",
            self.label,
            self.verdicts
        );
        assert!(self.blamed.is_empty(), "{}: {:?}", self.label, self.blamed);
    }

    fn doubts(&self) -> BTreeSet<Doubt> {
        self.run.unjudged.iter().map(|line| line.reason).collect()
    }

    fn blames(&self, function: &str) {
        let names: BTreeSet<_> = self.blamed.iter().map(|blame| &*blame.0).collect();
        assert_eq!(names, [function].into(), "{}", self.label);
    }
}

#[test]
fn a_handler_has_the_interrupted_pc_and_its_callers_beneath_it() {
    for source in ["first-instruction.c", "signal-stack.c", "timer.c"] {
        trials(source, false).iter().for_each(Trial::is_exact);
    }
}

#[test]
fn a_call_of_null_is_judged_and_an_edited_context_is_not() {
    for trial in trials("null-call.c", false) {
        trial.is_exact();
        assert_eq!(trial.doubts(), [Doubt::EditedContext].into());
        let at_null =
            trial.run.findings.iter().find(|finding| finding.function == "<code>").unwrap();
        assert_eq!((at_null.count, at_null.expected[1].name.base()), (1, "outer"));
    }
}

#[test]
fn a_coroutine_has_its_resumers_as_an_optional_tail() {
    for flags in ["", " -DINSIDE"] {
        for trial in trials(&format!("contexts.c{flags}"), false) {
            assert!(trial.blamed.is_empty(), "{}: {:?}", trial.label, trial.blamed);
            assert!(trial.doubts().contains(&Doubt::Switching));
        }
    }
}

#[test]
fn a_system_stack_is_whole_only_if_its_table_describes_the_switch() {
    for flags in ["", " -DINSIDE"] {
        trials(&format!("system-stack.c{flags}"), true).iter().for_each(Trial::is_exact);
        for trial in trials(&format!("system-stack.c{flags} -DBROKEN"), true) {
            assert!(trial.verdicts[0].is_inexact());
            trial.blames("on_stack");
        }
    }
}

#[test]
fn a_fiber_needs_an_end_marker_and_whole_stacks_wants_more() {
    trials("fiber.c", false).iter().for_each(Trial::is_exact);
    for trial in trials("fiber.c", true) {
        assert_eq!(trial.verdicts, [Verdict::Truncated, Verdict::Exact], "{}", trial.label);
    }
    for trial in trials("fiber.c -DBROKEN", false) {
        assert!(trial.verdicts[0].is_inexact(), "{}", trial.label);
        trial.blames("begin");
    }
}

#[test]
fn a_switch_is_known_though_control_never_comes_back_or_comes_back_before_sp() {
    for source in ["one-way.c", "return-first.c"] {
        trials(source, false).iter().for_each(Trial::is_exact);
    }
}

#[test]
fn a_coroutine_in_the_memory_of_an_old_one_has_none_of_its_frames() {
    for trial in trials("new-tenant.c", false) {
        assert!(trial.blamed.is_empty(), "{}: {:?}", trial.label, trial.blamed);
    }
}

#[test]
fn coroutines_that_are_copied_in_and_out_of_one_stack_are_not_judged() {
    for arch in Arch::ALL {
        let folder = build(&format!("{arch}-linux-gnu-gcc -O2 -static copied.c"));
        let program = Launch::new(folder.path().join("a.out"), [""; 0]).load().unwrap();
        let run = check(&program, &mut dwarf(), &Options::default()).remove(0);
        assert_eq!((&run.error, run.exit_status), (&None, Some(0)), "{arch}");
        assert!(run.unjudged.iter().any(|line| line.reason == Doubt::CopiedStacks), "{arch}");
        let blames = run.findings.iter().filter_map(|finding| finding.blame.as_ref());
        let blames: Vec<_> =
            blames.filter(|it| it.table != Some(TableDiagnosis::Missing)).collect();
        assert!(blames.is_empty() && run.verdicts.judged() > 100, "{arch}: {blames:?}");
    }
}

#[test]
fn a_helper_with_a_convention_of_its_own_owes_no_caller_that_register() {
    assert_eq!(
        with_registers("x86_64-linux-gnu-gcc -O2 -static private.c", Arch::X86_64, None).findings,
        []
    );
}

#[test]
fn the_child_of_vfork_has_its_parents_frames() {
    trials("vfork.c", false).iter().for_each(Trial::is_exact);
}

#[test]
fn a_landing_is_known_by_its_frame() {
    for source in ["cold-landing.c", "other-symbol.c"] {
        trials(source, false).iter().for_each(Trial::is_exact);
    }
}

#[test]
fn a_return_probe_blames_no_table_that_is_there() {
    for trial in trials("return-probe.c", false) {
        assert!(trial.verdicts[0].is_inexact() && trial.verdicts[1] == Verdict::Exact);
        let expected = [("pad", TableDiagnosis::Missing), ("traced", TableDiagnosis::Redirected)];
        let expected = expected.map(|(name, table)| (name.into(), format!("{:?}", Some(table))));
        assert_eq!(trial.blamed, expected.into(), "{}", trial.label);
    }
}

#[test]
fn a_frame_that_no_call_made_is_learnt_from_its_return() {
    trials("hand-built.c", false).iter().for_each(Trial::is_exact);
    // It has no tables.
    assert!(trials("twins.c", false).iter().all(|trial| trial.verdicts == [Verdict::Truncated]));
}

#[test]
fn generated_code_has_the_names_and_the_tables_that_its_jit_gives() {
    for flags in ["", " -DJITDUMP"] {
        trials(&format!("generated.c{flags}"), false).iter().for_each(Trial::is_exact);
    }
}

#[test]
fn from_follows_a_call_through_each_time_that_its_coroutine_is_resumed() {
    let folder = build("gcc -O2 contexts.c");
    let mut launch = Launch::new(folder.path().join("a.out"), [""; 0]);
    launch.from = Some("two".into());
    let run = check(&launch.load().unwrap(), &mut dwarf(), &Options::default()).remove(0);
    let probe = run.functions.iter().find(|function| function.name == "probe").unwrap();
    assert_eq!(probe.stops, 2);
}

fn with_registers(compiler: &str, arch: Arch, entry: Option<&str>) -> Run {
    let binary = Binary::open(build(compiler).path().join("a.out")).unwrap();
    let mut options = Options::default();
    options.registers = true;
    let run = check(&binary.load(arch, entry, &[]).unwrap(), &mut dwarf(), &options).remove(0);
    assert_eq!(run.error, None);
    run
}

#[test]
fn a_function_that_keeps_no_registers_owes_none() {
    for arch in Arch::ALL {
        let compiler = format!("clang-19 --target={arch}-linux-gnu -O2 -static keeps-nothing.c");
        assert_eq!(with_registers(&compiler, arch, None).findings, [], "{arch}");
    }
}

#[test]
fn a_callee_that_pops_is_blamed_for_no_stack_pointer() {
    for arch in Arch::ALL {
        let flags = "-O2 -w -shared -nostdlib -fuse-ld=lld-19 callee-pops.ll";
        let run = with_registers(
            &format!("clang-19 --target={arch}-linux-gnu {flags}"),
            arch,
            Some("run"),
        );
        // LLVM's rows for `many` are wrong at its last instructions, once it has moved sp up.
        let blames = run.findings.iter().map(|finding| finding.blame.as_ref().unwrap());
        let others: Vec<_> = blames.filter(|blame| blame.frame.base() != "many").collect();
        assert!(others.is_empty() && run.findings.len() <= 2, "{arch}: {:?}", run.findings);
    }
}
