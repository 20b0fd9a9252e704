//! What changed between two reports, as Markdown for a pull request.

mod engines;
mod faults;
mod runs;
mod section;

use std::fmt;

use faults::{Change, Faults};
use runs::Pair;

use crate::{model::Report, page::figures::counted};

/// The changes from one report to another. It displays as Markdown that fits a pull request's comment.
pub struct Diff<'a> {
    old: &'a Report,
    new: &'a Report,
    pairs: Vec<Pair<'a>>,
    faults: Faults<'a>,
}

/// The text of a [`Diff`].
pub fn diff(old: &Report, new: &Report) -> String {
    Diff::new(old, new).to_string()
}

impl<'a> Diff<'a> {
    /// Compares runs that have one name, unwinder, target and sampler.
    pub fn new(old: &'a Report, new: &'a Report) -> Self {
        let pairs = runs::pairs(old, new);
        Self { old, new, faults: Faults::of(old, new, &pairs), pairs }
    }

    /// Whether a fault is new or covers more stops in a row, or a run stopped being as expected.
    pub fn is_worse(&self) -> bool {
        self.pairs.iter().any(Pair::is_worse)
            || self.faults.count(Change::Came) + self.faults.count(Change::Grew) > 0
    }

    fn summary(&self) -> String {
        let broken = self.pairs.iter().filter(|pair| pair.is_worse()).count();
        let changes = Change::ALL.into_iter().map(|change| (self.faults.count(change), change));
        let changes: Vec<_> = changes
            .filter(|(count, _)| *count > 0)
            .map(|(count, change)| format!("{} {}", counted(count, "fault"), change.verb()))
            .collect();
        let runs = match broken {
            0 => "No run".into(),
            _ => counted(broken, "run"),
        };
        let faults =
            if changes.is_empty() { "No fault changed".into() } else { changes.join(", ") };
        let count = |fits: fn(&Pair<'_>) -> bool| self.pairs.iter().filter(|it| fits(it)).count();
        let coverage = [
            ("No longer checked", count(|pair| pair.new.is_none())),
            ("With fewer stops judged", count(|pair| pair.judges_less())),
            ("Newly checked", count(|pair| pair.old.is_none())),
        ];
        let coverage = coverage.into_iter().filter(|(_, count)| *count > 0);
        let coverage = coverage.map(|(what, count)| format!(" {what}: {}.", counted(count, "run")));
        format!("{runs} stopped being as expected. {faults}.{}", coverage.collect::<String>())
    }
}

impl fmt::Display for Diff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.is_worse() { "something got worse" } else { "nothing got worse" };
        writeln!(f, "### Stepwind: {verdict}\n\n{}", self.summary())?;
        let sections = [
            runs::broken(&self.pairs),
            engines::changes(self.old, self.new),
            self.faults.section(),
        ];
        for section in &sections {
            section.write_start(f)?;
        }
        if self.faults.is_coarse {
            writeln!(
                f,
                "\nA report from before causes were recorded has only one example for each \
                 instruction, so lengths count neighbouring instructions."
            )?;
        }
        for section in &sections {
            section.write_rest(f)?;
        }
        runs::all_changed(&self.pairs).write_whole(f)
    }
}
