//! The instructions that never ran, at which no unwinder was checked.

use super::Text;
use crate::{
    model::{
        Run,
        report::{FunctionCoverage, Instruction},
    },
    page::{
        Page, Table, Tone,
        elide::{Shown, ends, listed},
        figures::{counted, grouped},
    },
    render::group::grouped_by,
};

pub(super) fn never_ran(text: &Text<'_>) -> Page {
    let finished = text.report.runs.iter().filter(|run| run.error.is_none());
    let emulations = grouped_by(finished, |run| (run.name.clone(), run.arch, run.os));
    let emulations: Vec<_> = emulations.iter().map(|runs| runs[0]).collect();
    let mut page = Page::new();
    if !text.verbose && !text.is_about_one_program() {
        if let Some(summary) = summary(&emulations) {
            page.line(Tone::Plain.of(summary).then(Tone::Dim, " (--verbose lists them)"));
        }
        return page;
    }
    for run in emulations {
        if let Some(summary) = summary(&[run]) {
            page.line(format!("{} on {}: {summary}", run.name, run.arch));
            page.nest(2, functions(run, text));
        }
    }
    page
}

fn summary(runs: &[&Run]) -> Option<String> {
    let functions = || runs.iter().flat_map(|run| &run.functions);
    let missed: u64 = functions().map(|function| function.never_ran.len() as u64).sum();
    let all = missed + functions().map(|function| function.instructions_run).sum::<u64>();
    (missed > 0).then(|| {
        let (missed, all) = (grouped(missed), counted(all, "instruction"));
        format!("{missed} of {all} in the functions entered never ran, and so went unchecked")
    })
}

fn functions(run: &Run, text: &Text<'_>) -> Page {
    let missed: Vec<_> = run.functions.iter().filter(|f| !f.never_ran.is_empty()).collect();
    let mut table = Table::new();
    for shown in ends(&missed, text.limit(6), 0) {
        match shown {
            Shown::Item(function) if text.verbose => {
                for Instruction { offset, text, .. } in &function.never_ran {
                    table.row([&format!("{}+{offset}", function.name), text]);
                }
            }
            Shown::Item(function) => table.row([&function.name, &listed(&stretches(function), 5)]),
            Shown::Omitted(count) => table.row([Tone::Dim.of(format!("({count} more)"))]),
        }
    }
    table.into_page()
}

fn stretches(function: &FunctionCoverage) -> Vec<String> {
    let adjacent = |a: &Instruction, b: &Instruction| a.offset + u64::from(a.size) == b.offset;
    let describe = |stretch: &[Instruction]| match stretch {
        [first, .., last] => format!("+{} to +{}", first.offset, last.offset),
        _ => format!("+{}", stretch[0].offset),
    };
    function.never_ran.chunk_by(adjacent).map(describe).collect()
}
