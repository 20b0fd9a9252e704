//! The table of verdicts that text reports and snapshots share.

use super::group::grouped_by;
use crate::{
    model::{Run, Verdict, report::Share},
    page::{
        Line, Page, Table, Tone,
        figures::{grouped, percent_of_time},
    },
};

/// Reads one of the names that tell runs apart.
type Key = fn(&Run) -> &str;

/// How much a table of verdicts says.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    /// A row for each unwinder, with shares of cycles alone. A whole library fits a terminal.
    Shares,
    /// A row for each unwinder, architecture and sampler, with stops as well.
    Full,
}

/// The verdicts, summed over programs.
pub(super) fn verdict_table(runs: &[Run], detail: Detail) -> Page {
    let varies =
        |key: Key| detail == Detail::Full && runs.iter().any(|run| key(run) != key(&runs[0]));
    let keys: [(&str, Key); 3] = [
        ("unwinder", |run| &run.unwinder),
        ("arch", |run| run.arch.name()),
        ("sampler", |run| run.sampler.name()),
    ];
    let keys: Vec<_> = keys.into_iter().filter(|k| k.0 == "unwinder" || varies(k.1)).collect();
    let occurs = |verdict: &Verdict| runs.iter().any(|run| run.verdicts[*verdict] > 0);
    let verdicts = Verdict::ALL.into_iter().filter(|v| *v == Verdict::Exact || occurs(v));
    let verdicts: Vec<_> = verdicts.collect();
    let windows = runs.iter().any(|run| run.stops_in_window > 0);

    let mut table = Table::with_figures(keys.len()..usize::MAX);
    let headings = keys.iter().map(|key| key.0).chain(["stops"]);
    let headings = headings.chain(verdicts.iter().map(|verdict| verdict.name()));
    let headings = headings.chain(["no root", if windows { "in window" } else { "" }]);
    table.row(headings.map(|heading| Tone::Dim.of(heading)));

    let mut rows = grouped_by(runs.iter().filter(|run| run.stops > 0), |&run| {
        keys.iter().map(|key| key.1(run)).collect::<Vec<_>>()
    });
    let rank = |name: &str| runs.iter().position(|run| run.unwinder == name);
    rows.sort_by_cached_key(|row| (rank(&row[0].unwinder), row[0].arch, row[0].sampler));
    for row in rows {
        let sum = |figure: &dyn Fn(&Run) -> u64| row.iter().map(|run| figure(run)).sum::<u64>();
        let whole = Share { stops: sum(&|run| run.stops), cycles: sum(&|run| run.cycles) };
        let share = |tone: Tone, stops, cycles| match stops {
            0 => Tone::Dim.of("-"),
            _ if detail == Detail::Shares => {
                tone.of(percent_of_time(Share { stops, cycles }, whole))
            }
            _ => {
                let share = format!("({})", percent_of_time(Share { stops, cycles }, whole));
                tone.of(grouped(stops)).then(Tone::Dim, format_args!(" {share:>7}"))
            }
        };
        let mut cells: Vec<Line> = keys.iter().map(|key| key.1(row[0]).into()).collect();
        cells.push(grouped(whole.stops).into());
        cells.extend(verdicts.iter().map(|&v| {
            share(Tone::Verdict(v), sum(&|run| run.verdicts[v]), sum(&|run| run.verdict_cycles[v]))
        }));
        let (stops, cycles) = (sum(&|run| run.rootless.stops), sum(&|run| run.rootless.cycles));
        cells.push(share(Tone::Plain, stops, cycles));
        cells.extend(windows.then(|| grouped(sum(&|run| run.stops_in_window)).into()));
        table.row(cells);
    }
    table.into_page()
}
