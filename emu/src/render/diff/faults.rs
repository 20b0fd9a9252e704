//! Which faults came, grew, went or shrank.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    runs::Pair,
    section::{Section, code, names},
};
use crate::{
    model::{
        Finding, Report, Run,
        report::{Cause, FrameName, Identity},
    },
    page::figures::grouped,
    render::group::{grouped_by, neighbours},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Change {
    Came,
    Grew,
    Went,
    Shrank,
}

impl Change {
    pub(super) const ALL: [Self; 4] = [Self::Came, Self::Grew, Self::Went, Self::Shrank];

    pub(super) fn verb(self) -> &'static str {
        match self {
            Self::Came => "came",
            Self::Grew => "grew",
            Self::Went => "went",
            Self::Shrank => "shrank",
        }
    }
}

/// A change to one cause in one run.
struct Sighting<'a> {
    change: Change,
    run: &'a Run,
    cause: Cause,
    /// The most stops in a row, before and after.
    lengths: (u64, u64),
}

pub(super) struct Faults<'a> {
    /// For each sort of change and each piece of code, the worst first.
    lines: Vec<Vec<Sighting<'a>>>,
    /// Whether the causes come from findings, because a report has none of its own.
    pub(super) is_coarse: bool,
}

impl<'a> Faults<'a> {
    pub(super) fn of(old: &'a Report, new: &'a Report, pairs: &[Pair<'a>]) -> Self {
        let is_coarse = (old.runs.iter().chain(&new.runs))
            .any(|run| run.causes.is_empty() && !run.findings.is_empty());
        let causes = |run: &Run| -> BTreeMap<Identity, Cause> {
            let causes = if is_coarse { from_findings(run) } else { run.causes.clone() };
            causes.into_iter().map(|cause| (cause.identity(), cause)).collect()
        };
        // The most stops in a row of each cause in these runs, by unwinder, target and sampler.
        let longest = |runs: &mut dyn Iterator<Item = &Run>| {
            let mut lengths = BTreeMap::<_, BTreeMap<Identity, u64>>::new();
            for run in runs.filter(|run| run.error.is_none()) {
                let lengths = lengths.entry(run.settings()).or_default();
                for (identity, cause) in causes(run) {
                    let length = lengths.entry(identity).or_default();
                    *length = cause.in_a_row.max(*length);
                }
            }
            lengths
        };
        let seen = longest(&mut old.runs.iter());
        let left = longest(&mut pairs.iter().filter(|it| it.new.is_none()).filter_map(|it| it.old));

        let mut sightings = Vec::new();
        // A run that was cut short says nothing of the faults that it lacks, nor of their lengths.
        let is_whole = |run: &&Run| run.error.is_none();
        for (run, old) in pairs.iter().filter_map(|it| Some((it.new.filter(is_whole)?, it.old))) {
            let old = old.filter(is_whole);
            let seen = seen.get(&run.settings());
            let mut before = old.map(causes).unwrap_or_default();
            for (identity, cause) in causes(run) {
                let was = match (old, seen.and_then(|seen| seen.get(&identity))) {
                    // What is expected of an unwinder or a target that is newly checked is no change.
                    _ if seen.is_none() && cause.unexpected == 0 => continue,
                    (None, Some(&most)) => {
                        // One more program that shows a fault does not make it new. One that takes
                        // the place of another may only have been renamed.
                        let was_left =
                            left.get(&run.settings()).is_some_and(|it| it.contains_key(&identity));
                        if was_left { most.min(cause.in_a_row) } else { cause.in_a_row }
                    }
                    _ => before.remove(&identity).map_or(0, |old| old.in_a_row),
                };
                let change = match was {
                    0 => Change::Came,
                    // A stop that `--distinct` leaves out cuts a row short.
                    _ if run.repeats > 0 || old.is_some_and(|old| old.repeats > 0) => continue,
                    _ if was < cause.in_a_row => Change::Grew,
                    _ if was > cause.in_a_row => Change::Shrank,
                    _ => continue,
                };
                sightings.push(Sighting { change, run, lengths: (was, cause.in_a_row), cause });
            }
            let gone = before.into_values().filter(|_| run.repeats == 0);
            sightings.extend(gone.map(|cause| Sighting {
                change: Change::Went,
                run,
                lengths: (cause.in_a_row, 0),
                cause,
            }));
        }
        let mut lines = grouped_by(sightings, |it| (it.change, it.cause.place()));
        lines.sort_by_key(|line| {
            let is_expected = line.iter().all(|it| it.cause.unexpected == 0);
            (line[0].change >= Change::Went, is_expected, line[0].change, Reverse(line.len()))
        });
        Self { lines, is_coarse }
    }

    pub(super) fn count(&self, change: Change) -> usize {
        self.lines.iter().filter(|line| line[0].change == change).count()
    }

    pub(super) fn section(&self) -> Section {
        Section {
            title: "Faults",
            head: "| | Code | Effect | Stops in a row | Unwinders | Programs |\n\
                   | --- | --- | --- | --- | --- | --- |\n",
            rows: self.lines.iter().map(|line| row(line)).collect(),
        }
    }
}

fn row(line: &[Sighting<'_>]) -> String {
    let Sighting { change, cause, .. } = &line[0];
    let is_unexpected = *change < Change::Went && line.iter().any(|it| it.cause.unexpected > 0);
    let verb = match is_unexpected {
        true => format!("**{}, unexpected**", change.verb()),
        false => change.verb().into(),
    };
    let lengths = grouped_by(line, |it| it.run.arch).into_iter().filter_map(|same| {
        let widest =
            same.into_iter().max_by_key(|it| (it.lengths.0.abs_diff(it.lengths.1), it.lengths))?;
        let numbers = match widest.lengths {
            (0, only) | (only, 0) => grouped(only),
            (old, new) => format!("{} to {}", grouped(old), grouped(new)),
        };
        Some(format!("{numbers} on {}", widest.run.arch))
    });
    format!(
        "| {verb} | {} | {} | {} | {} | {} |",
        code(&cause.place()),
        names(line.iter().map(|it| it.cause.effect()), 1),
        lengths.collect::<Vec<_>>().join(", "),
        names(line.iter().map(|it| &it.run.unwinder), 3),
        names(line.iter().map(|it| &it.run.name), 1),
    )
}

/// The nearest to causes that findings give. Each has one example, and no count of stops in a row.
fn from_findings(run: &Run) -> Vec<Cause> {
    let cause = |finding: &Finding| {
        let caller = finding.blame.as_ref().filter(|blame| blame.index > 0);
        let caller = caller.filter(|blame| matches!(blame.frame, FrameName::Code { .. }));
        let own = finding.kind.as_deref().unwrap_or(&finding.function);
        let function = caller.map_or(own, |blame| blame.frame.base());
        Cause {
            region: caller.map(|_| "call".into()),
            unexpected: finding.unexpected,
            ..Cause::new(function.into(), finding.verdict, "spoils frames".into())
        }
    };
    let merge = |same: Vec<&Finding>| Cause {
        in_a_row: neighbours(&same).map(|stretch| stretch.len() as u64).max().unwrap_or(0),
        unexpected: same.iter().map(|finding| finding.unexpected).max().unwrap_or(0),
        ..cause(same[0])
    };
    grouped_by(&run.findings, |finding| cause(finding).identity()).into_iter().map(merge).collect()
}
