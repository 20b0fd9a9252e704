//! Says whether a table is missing, a table is wrong, or an unwinder misreads a right one.
//!
//! The built-in table unwinders do what the table says and never guess, so their mistakes are the
//! table's. Another unwinder is at fault where one of them, on the same program, is exact.

use unwind_core::View;

use crate::{Finding, Report, Run, render::stacks::Stacks};

/// The unwinders that speak for their tables.
const TABLE_READERS: [&str; 3] = ["dwarf", "windows", "compact-unwind"];

/// How [`UnwindError::NoTable`](unwind_core::UnwindError::NoTable) begins.
const NO_TABLE: &str = "no unwind table";

pub(super) fn of(finding: &Finding, run: &Run, report: &Report) -> Option<String> {
    if TABLE_READERS.contains(&run.unwinder.as_str()) {
        return fault_of_table(finding).or_else(|| symptom(finding));
    }
    let witness = report.runs.iter().find(|other| {
        (&other.name, other.arch, other.os, other.sampler)
            == (&run.name, run.arch, run.os, run.sampler)
            && TABLE_READERS.contains(&other.unwinder.as_str())
            && other.error.is_none()
    });
    let testimony = witness.filter(|_| run.view == View::Physical).and_then(|witness| {
        let place = (&finding.function, finding.offset);
        match witness.findings.iter().find(|other| (&other.function, other.offset) == place) {
            Some(same) if same.blame.as_ref()?.frame == finding.blame.as_ref()?.frame => {
                Some(format!("`{}` fails here too, as {}", witness.unwinder, fault_of_table(same)?))
            }
            Some(_) => None,
            None => Some(format!(
                "the table is right (`{}` is exact here) and the unwinder is not",
                witness.unwinder
            )),
        }
    });
    let parts: Vec<_> = testimony.into_iter().chain(symptom(finding)).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

fn fault_of_table(finding: &Finding) -> Option<String> {
    let frame = &finding.blame.as_ref()?.frame;
    let stepped = Stacks::of(finding).first_misstep().is_some();
    if finding.register.is_some() {
        Some(format!("the table is wrong: {}", symptom(finding)?))
    } else if let Some((answered, truly)) = misplaced_caller(finding) {
        Some(format!(
            "the table is wrong at {frame}: its CFA is sp{answered:+}, and the true one is sp{truly:+}"
        ))
    } else if stepped {
        Some(format!(
            "the table is wrong at {frame}: it has the wrong place for the return address"
        ))
    } else if finding.ended.as_ref()?.starts_with(NO_TABLE) {
        Some(format!("the table is missing for {frame}"))
    } else {
        None
    }
}

/// What can be said without knowing how the unwinder works.
fn symptom(finding: &Finding) -> Option<String> {
    if let Some(wrong) = &finding.register {
        let frame = finding.actual.get(wrong.index)?;
        let (register, actual, expected) = (&wrong.register, &wrong.actual, &wrong.expected);
        return Some(format!("{register} in {frame} is {expected}, and was recovered as {actual}"));
    }
    if let Some((answered, truly)) = misplaced_caller(finding) {
        return Some(format!("it puts the caller's stack at sp{answered:+}, not sp{truly:+}"));
    }
    finding.ended.as_ref().map(|why| format!("the walk ended: {why}"))
}

/// The answer's and the true distance to the caller's stack pointer, if they differ.
fn misplaced_caller(finding: &Finding) -> Option<(i64, i64)> {
    let blame = finding.blame.as_ref()?;
    blame.answered_caller_sp.zip(blame.caller_sp).filter(|(answered, truly)| answered != truly)
}
