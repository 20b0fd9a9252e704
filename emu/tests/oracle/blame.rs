//! Which frame is blamed, and whether on its table or on the unwinder.

use std::path::Path;

use stepwind_emu::{
    Options, Program, Report, Run, Sampler, Subject, check, load::Binary, render::Text,
    report::TableDiagnosis,
};
use unwind_core::{
    Unwinder,
    native::{Dwarf, FramePointer, Windows},
};

/// `top` calls `a`, which calls `f`. The first two unwind by rbp, and `f` saves and changes it.
const THREE_CALLS: &str = "popped-slot.x86_64.elf";

fn load(file: &str) -> Program {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/bin").join(file);
    let binary = Binary::open(path).unwrap();
    let entry = if file.starts_with("workload") { "run" } else { "top" };
    binary.load(binary.architectures()[0], Some(entry), &[1]).unwrap()
}

/// Overwrites the last `old` in `.eh_frame`, which is in the last function that has one.
fn patched(file: &str, old: &[u8], new: &[u8]) -> Program {
    let mut program = load(file);
    let sections = &mut program.process.modules[0].sections;
    let section = sections.iter_mut().find(|section| section.name == ".eh_frame").unwrap();
    let mut data = section.data.to_vec();
    let at = data.windows(old.len()).rposition(|bytes| bytes == old).unwrap();
    data[at..at + new.len()].copy_from_slice(new);
    section.data = data.into();
    program
}

fn without(section: &str, file: &str) -> Program {
    let mut program = load(file);
    program.process.modules[0].sections.retain(|other| other.name != section);
    program
}

fn run(program: &Program, unwinder: impl Unwinder, sampler: Sampler, registers: bool) -> Run {
    let mut options = Options::default();
    (options.samplers, options.registers) = (vec![sampler], registers);
    check(program, &mut [Subject::new("it", Box::new(unwinder))], &options).remove(0)
}

fn dwarf(program: &Program) -> Run {
    run(program, Dwarf::default(), Sampler::Signal, false)
}

/// The function blamed for each finding, and what is said of its table, without repeats.
fn diagnoses(run: &Run) -> Vec<(&str, TableDiagnosis)> {
    let blames = run.findings.iter().map(|finding| finding.blame.as_ref().unwrap());
    let mut all: Vec<_> = blames.map(|b| (b.frame.base(), b.table.clone().unwrap())).collect();
    all.dedup();
    all
}

#[track_caller]
fn assert_says(run: Run, parts: &[&str]) {
    let page = Text::new(&Report::new(vec![run])).page().to_string();
    let text = page.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{page}");
    }
}

#[test]
fn a_wrong_cfa_is_shown_beside_the_true_one_and_blamed_for_breaking_a_later_step() {
    // The return address is still in x30, so the walk gets as far as `a`.
    let run = dwarf(&load("late-prologue-rows.aarch64.elf"));
    assert_eq!(run.findings[0].actual[1].name.base(), "a");
    assert_eq!(diagnoses(&run), [("f", TableDiagnosis::WrongCfa { cfa: Some(0) })]);
    assert_says(run, &["the table is wrong at f+4: its CFA is sp+0, and the true one is sp+32"]);
}

#[test]
fn a_cfa_beyond_the_stack_is_wrong_even_with_the_right_return_address() {
    let (def_cfa_sp_32, def_cfa_x30) = ([0x0c, 31, 32], [0x0c, 30, 0]);
    let program = patched("late-prologue-rows.aarch64.elf", &def_cfa_sp_32, &def_cfa_x30);
    let run = dwarf(&program);
    let at_ret = run.findings.iter().find(|finding| finding.instruction == "ret").unwrap();
    assert_eq!(at_ret.blame.as_ref().unwrap().table, Some(TableDiagnosis::WrongCfa { cfa: None }));
}

#[test]
fn a_lost_register_is_blamed_on_the_table_that_lost_it() {
    let program = patched(THREE_CALLS, &[0x86, 2], &[0, 0]);
    let lost = [("f", TableDiagnosis::WrongRegister { register: "rbp".into() })];
    assert_eq!(diagnoses(&dwarf(&program)), lost);
    let with_registers = run(&program, Dwarf::default(), Sampler::Signal, true);
    assert_eq!(diagnoses(&with_registers), lost);
    assert_says(with_registers, &["the caller's rbp is not where it says", "recovered as 0x7"]);
}

#[test]
fn a_misplaced_return_address_is_told_from_a_wrong_cfa() {
    let run = dwarf(&patched(THREE_CALLS, &[0x86, 2], &[0x90, 2]));
    assert_eq!(diagnoses(&run), [("f", TableDiagnosis::WrongReturnAddress)]);
    assert_says(run, &["table: CFA = rsp+16, return address at CFA-16"]);
}

#[test]
fn an_undeclared_signature_is_named() {
    let negate_then_advance = [0x2d, 0x44, 0x0e];
    let mut program = patched("workload-signed.aarch64.elf", &negate_then_advance, &[0]);
    program.signs_pointers = true;
    let run = run(&program, Dwarf::default(), Sampler::Suspend, false);
    assert!(matches!(diagnoses(&run)[..], [(_, TableDiagnosis::UndeclaredSignature)]));
}

#[test]
fn a_table_that_cannot_be_read_is_not_called_missing() {
    let run = dwarf(&patched(THREE_CALLS, &[0x86, 2], &[0x17]));
    assert!(matches!(diagnoses(&run)[..], [("f", TableDiagnosis::Unusable { .. }), ..]));
    assert_says(run, &["the table cannot be used at f+1", "is malformed"]);
}

#[test]
fn a_missing_table_is_named_even_where_a_leaf_was_assumed() {
    assert_says(dwarf(&without(".eh_frame", THREE_CALLS)), &["the table is missing for f+0"]);
    let program = without(".pdata", "workload.x86_64.dll");
    let run = run(&program, Windows::default(), Sampler::Signal, false);
    let diagnoses = diagnoses(&run);
    assert!(diagnoses.len() > 1 && diagnoses.iter().all(|d| d.1 == TableDiagnosis::Missing));
}

#[test]
fn a_slot_that_the_sampler_lacks_is_no_mistake_of_the_table() {
    let run = run(&load(THREE_CALLS), Dwarf::default(), Sampler::Copy, false);
    assert_eq!(diagnoses(&run), [("f", TableDiagnosis::OutOfReach)]);
}

#[test]
fn an_unwinder_is_blamed_where_the_table_is_right() {
    let run = run(&load(THREE_CALLS), FramePointer::default(), Sampler::Signal, false);
    assert!(diagnoses(&run).iter().all(|(_, table)| *table == TableDiagnosis::Right));
    let json = serde_json::to_value(&run.findings[0].blame).unwrap();
    assert_eq!(json["table"], serde_json::json!({ "is": "right" }));
    assert_says(run, &["the table is right at f+0, and the unwinder is not", "its rule: frame"]);
}

#[test]
fn an_unwinder_that_reads_no_table_is_not_excused_by_a_missing_one() {
    let program = without(".eh_frame", THREE_CALLS);
    let run = run(&program, FramePointer::default(), Sampler::Signal, false);
    assert_says(run, &["the unwinder's rule does not hold, and the table is missing for f+0"]);
}
