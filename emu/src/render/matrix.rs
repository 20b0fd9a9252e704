//! A table of unwinders against programs.

use super::group::grouped_by;
use crate::{
    model::{Report, Run, Sampler, Verdict},
    page::{Table, escape::markdown_code, figures::percent},
};

/// A Markdown table, aligned so that it reads in a terminal too. A cell is the share of judged stops
/// that were exact, with `!` after it if the run was not as expected.
pub fn matrix(report: &Report) -> String {
    let column = |run: &Run| match run.sampler {
        Sampler::Signal => run.unwinder.clone(),
        sampler => format!("{} ({sampler})", run.unwinder),
    };
    // An input that could not be read has one run, of no unwinder.
    let named = report.runs.iter().filter(|run| !run.unwinder.is_empty());
    let columns = grouped_by(named.map(column), String::clone);
    let columns: Vec<_> = columns.iter().map(|same| &same[0]).collect();
    let all_on_one_os = report.runs.iter().all(|run| run.os == report.runs[0].os);

    let mut table = Table::new();
    let mut add = |name: String, target: &str, cells: &mut dyn Iterator<Item = String>| {
        let cells = [name, target.into()].into_iter().chain(cells);
        table.row(cells.map(|cell| format!("| {cell}")).chain(["|".into()]));
    };
    add("program".into(), "target", &mut columns.iter().map(|name| markdown_code(name)));
    add("---".into(), "---", &mut columns.iter().map(|_| "--:".into()));
    let mut add_runs = |name: String, target: &str, runs: &[&Run]| {
        let under = |name: &&String| {
            cell(runs.iter().copied().filter(|r| column(r) == **name || r.unwinder.is_empty()))
        };
        add(name, target, &mut columns.iter().map(under));
    };
    let rows = grouped_by(&report.runs, |run| (run.name.clone(), run.arch, run.os));
    for row in &rows {
        let Run { name, arch, os, .. } = row[0];
        let target = if all_on_one_os { arch.to_string() } else { format!("{arch} {os}") };
        add_runs(markdown_code(name), &target, row);
    }
    if rows.len() > 1 {
        add_runs("all".into(), "", &rows.concat());
    }
    table.into_page().to_string()
}

fn cell<'a>(runs: impl Iterator<Item = &'a Run>) -> String {
    let (finished, failed): (Vec<_>, Vec<_>) = runs.partition(|run| run.error.is_none());
    if finished.is_empty() {
        return if failed.is_empty() { "" } else { "error" }.into();
    }
    let exact = finished.iter().map(|run| run.verdicts[Verdict::Exact]).sum();
    let judged = finished.iter().map(|run| run.verdicts.judged()).sum();
    let surprise = if finished.iter().all(|run| run.as_expected) { "" } else { " !" };
    format!("{}{surprise}", percent(exact, judged))
}
