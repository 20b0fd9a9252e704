//! Which unwinders run, and what each is held to.

use stepwind_emu::{Report, Sampler, render::Text, report::TableDiagnosis};
use stepwind_scenarios::{
    BUILT_IN_UNWINDERS,
    suite::{Plugin, Selection},
};
use unwind_core::{
    Arch, Os,
    native::{Dwarf, FramePointer},
};

use crate::folder::{Folder, GOOD, assert_holds, run, select};

/// `frame-pointer` hides the caller in a prologue, and says so.
const CALLS: &str = "arch: x86_64
functions: { main: { body: [call: inner] }, inner: { body: [call: leaf] }, leaf: {} }
expect: { frame-pointer: [verdict: [skipped, truncated]] }\n";

fn outcomes(report: &Report) -> Vec<(&str, bool)> {
    assert!(!report.has_errors(), "{:?}", report.runs[0].error);
    report.runs.iter().map(|run| (&*run.unwinder, run.as_expected)).collect()
}

#[test]
fn with_no_expectation_the_systems_own_unwinder_runs() {
    let selection = select(|s| (s.archs, s.systems) = (vec![Arch::X86_64], Os::ALL.into()));
    let names: Vec<_> = run(GOOD, selection).runs.into_iter().map(|run| run.unwinder).collect();
    assert_eq!(names, ["dwarf", "compact-unwind", "windows"]);
}

#[test]
fn every_listed_unwinder_can_be_built() {
    let names = BUILT_IN_UNWINDERS.iter().map(|it| it.0).collect::<Vec<_>>();
    let report = run(CALLS, select(|s| s.unwinders = names.iter().map(|&it| it.into()).collect()));
    assert!(outcomes(&report).iter().map(|outcome| outcome.0).eq(names));
}

#[test]
fn a_selected_unwinder_keeps_its_expectation_or_must_be_exact() {
    let text = format!("{CALLS}unwinders: {{ again: {{ use: frame-pointer }} }}");
    let report = run(&text, select(|s| s.unwinders = vec!["frame-pointer".into(), "again".into()]));
    assert_eq!(outcomes(&report), [("frame-pointer", true), ("again", false)]);
}

#[test]
fn selected_samplers_replace_the_files() {
    let samplers = |selection| {
        let report = run(&format!("{CALLS}sampler: [copy, suspend]"), selection);
        report.runs.iter().map(|run| run.sampler).collect::<Vec<_>>()
    };
    assert_eq!(samplers(Selection::default()), [Sampler::Copy, Sampler::Suspend]);
    assert_eq!(samplers(select(|s| s.samplers = vec![Sampler::Signal])), [Sampler::Signal]);
}

#[test]
fn a_plugin_may_have_its_models_faults_but_need_not() {
    let plugins = vec![
        Plugin::new("as-bad", FramePointer::default).like("frame-pointer"),
        Plugin::new("better", Dwarf::default).like("frame-pointer"),
        Plugin::new("worse", FramePointer::default).like("dwarf"),
    ];
    let folder = Folder::with(&[("a.yaml", CALLS), ("b.yaml", &format!("arch: x86_64\n{GOOD}"))]);
    let report = folder.suite("", select(|s| s.plugins = plugins)).run();
    assert_eq!(outcomes(&report), [("as-bad", true), ("better", true), ("worse", false)]);
}

#[test]
fn in_a_folder_an_instance_runs_only_where_it_is_defined() {
    let text = format!("{CALLS}unwinders: {{ mine: {{ use: dwarf }} }}");
    let folder = Folder::with(&[("a.yaml", &text), ("b.yaml", GOOD)]);
    let report = folder.suite("", select(|s| s.unwinders = vec!["mine".into()])).run();
    assert_eq!(outcomes(&report), [("mine", true)]);
}

#[test]
fn an_unwinder_pinned_to_the_original_layouts_is_caught_by_an_override() {
    let text = "arch: x86_64
functions:
  main: { body: [call: outer] }
  outer: { kind: baseline, body: [call: inner] }
  inner: { kind: ion, body: [work: 1] }
override: { state: { activation: [padding, inherit] } }
unwinders: { pinned: { use: jit, layouts: original } }
expect: { jit: known, pinned: known }";
    assert_eq!(outcomes(&run(text, Selection::default())), [("jit", true), ("pinned", false)]);
}

/// It leaves the rule for rbx in force after the pop.
const NO_RESTORE: &str = "arch: x86_64
sampler: [signal, copy]
functions:
  main: { body: [call: f] }
  f: { asm: 'push rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16; pop rbx; .cfi_def_cfa_offset 8; ret' }
";

#[test]
fn a_register_with_no_value_is_a_fault_only_where_all_are_asked_for() {
    assert!(run(NO_RESTORE, select(|s| s.registers = true)).as_expected());
    let by_file = run(&format!("{NO_RESTORE}all-registers: dwarf"), Selection::default());
    assert_eq!(by_file, run(NO_RESTORE, select(|s| s.all_registers = true)));

    // The red zone still holds the popped slot, but a copy of the stack does not.
    assert_eq!(outcomes(&by_file), [("dwarf", true), ("dwarf", false)]);
    let [finding] = &by_file.runs[1].findings[..] else { panic!("{by_file:?}") };
    let (lost, blame) = (finding.register.as_ref().unwrap(), finding.blame.as_ref().unwrap());
    assert_eq!((&*finding.instruction, &*lost.register, lost.index), ("ret", "rbx", 1));
    assert_eq!((&lost.actual, &blame.table), (&None, &Some(TableDiagnosis::OutOfReach)));
    assert_holds(&Text::new(&by_file).page().to_string(), &["rbx in main+", "not recovered"]);
}

#[test]
fn a_lost_register_is_blamed_on_the_table_that_gives_it_up() {
    let text = "arch: x86_64
all-registers: dwarf
functions: { main: { body: [call: f] }, f: { asm: 'nop; .cfi_undefined r12; ret' } }";
    let report = run(text, Selection::default());
    let text = Text::new(&report).page().to_string();
    assert_holds(&text, &["the table is wrong at f+1", "r12 in main+", "not recovered"]);
}

#[test]
fn all_registers_binds_only_the_unwinders_that_it_names() {
    let text = format!("{NO_RESTORE}all-registers: dwarf\nexpect: {{ dwarf: exact }}");
    let plugin = Plugin::new("mine", Dwarf::default).like("dwarf");
    assert!(run(&text, select(|s| s.plugins = vec![plugin])).as_expected());
    let folder = Folder::with(&[("a.yaml", &format!("{NO_RESTORE}all-registers: dwraf"))]);
    assert_holds(&folder.error("a.yaml"), &["a.yaml:6:16", "`dwraf`", "`dwarf`"]);
    let folder = Folder::with(&[("a.yaml", "extends: ion\nall-registers: jit")]);
    assert_holds(&folder.error("a.yaml"), &["a.yaml:2:16", "only script frames"]);
}

#[test]
fn a_fault_that_names_frames_does_not_excuse_a_register() {
    let excuses = |fields| {
        let fault = format!("{{ verdict: wrong, sampler: copy, {fields} }}");
        let text = format!("{NO_RESTORE}all-registers: dwarf\nexpect: {{ dwarf: [{fault}] }}");
        run(&text, Selection::default()).as_expected()
    };
    let fields = ["in: f", "missing: none, extra: none", "missing: caller", "extra: garbage"];
    assert_eq!(fields.map(excuses), [true, true, false, false]);
}

#[test]
fn a_known_fault_that_waits_for_a_place_which_does_not_exist_excuses_nothing() {
    let excuses = |place| {
        let known = format!("[{{ verdict: [skipped, truncated], until: {place} }}]");
        let text = "arch: x86_64
functions: { main: { body: [call: inner, call: last] }, inner: {}, last: { kind: native-leaf } }
only: inner
expect: { frame-pointer: known }";
        run(&format!("{text}\noverride: {{ known: {known} }}"), Selection::default()).as_expected()
    };
    assert_eq!(["last", "lats"].map(excuses), [true, false]);
}

#[test]
fn an_unwinder_that_declines_loses_no_frame_below_above() {
    let text = "arch: x86_64
functions:
  main: { body: [call: script] }
  script: { kind: ion, body: [call: quiet] }
  quiet: { body: [suppress: [work: 1]] }
expect: { gecko: [known, { verdict: declined, above: entry }] }";
    assert!(run(text, Selection::default()).as_expected());
}

#[test]
fn jit_and_gecko_say_how_they_came_by_the_frame_at_which_they_broke() {
    let text = "extends: throw-stale-call-site\narch: x86_64\nexpect: { gecko: known }";
    let report = run(text, Selection::default());
    let rule = |run: usize, function: &str, region: &str| {
        let mut findings = report.runs[run].findings.iter();
        let found = findings.find(|f| f.function == function && f.regions.contains(&region.into()));
        found.unwrap().blame.as_ref().unwrap().unwinder_rule.clone().unwrap()
    };
    assert_eq!(
        rule(0, "helper", "prologue"),
        "the last profiling frame, named by the pc; \
         return address at frame+8, saved frame pointer at frame+0"
    );
    assert!(rule(1, "main", "unlinked").starts_with("frame record at rbp"));
}
