//! Pairs the runs of two reports, and says whose outcome changed.

use super::section::{Section, code, names};
use crate::{
    model::{Report, Run, Verdict},
    page::figures::counted,
    render::group::grouped_by,
};

/// One run, as either report has it.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) old: Option<&'a Run>,
    pub(super) new: Option<&'a Run>,
    /// One of the two.
    run: &'a Run,
}

/// From good to bad.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Outcome {
    NotRun,
    AsExpected,
    NotAsExpected,
    Error,
}

impl Outcome {
    fn of(run: Option<&Run>) -> Self {
        match run {
            None => Self::NotRun,
            Some(Run { error: Some(_), .. }) => Self::Error,
            Some(Run { as_expected: false, .. }) => Self::NotAsExpected,
            Some(_) => Self::AsExpected,
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::NotRun => "not run",
            Self::AsExpected => "as expected",
            Self::NotAsExpected => "**not as expected**",
            Self::Error => "**error**",
        }
    }
}

impl Pair<'_> {
    fn outcomes(&self) -> (Outcome, Outcome) {
        (Outcome::of(self.old), Outcome::of(self.new))
    }

    /// Whether stops that were judged are now left out, which can make a fault seem to go.
    pub(super) fn judges_less(&self) -> bool {
        self.old.zip(self.new).is_some_and(|(old, new)| {
            new.verdicts[Verdict::Unjudged] > old.verdicts[Verdict::Unjudged]
                && new.verdicts.judged() < old.verdicts.judged()
        })
    }

    pub(super) fn is_worse(&self) -> bool {
        let (old, new) = self.outcomes();
        new > old.max(Outcome::AsExpected)
    }
}

pub(super) fn pairs<'a>(old: &'a Report, new: &'a Report) -> Vec<Pair<'a>> {
    let both =
        new.runs.iter().map(|run| (true, run)).chain(old.runs.iter().map(|run| (false, run)));
    let mut pairs = Vec::new();
    for versions in grouped_by(both, |(_, run)| (run.name.clone(), run.settings())) {
        let (new, old) = versions.split_at(versions.partition_point(|(is_new, _)| *is_new));
        // In an older report, files in different folders may share a name. They pair off in order.
        pairs.extend((0..old.len().max(new.len())).map(|index| {
            let [old, new] = [old, new].map(|side| side.get(index).map(|version| version.1));
            Pair { old, new, run: versions[0].1 }
        }));
    }
    pairs
}

/// A line for each error, and for each unwinder with each sort of surprise.
pub(super) fn broken(pairs: &[Pair<'_>]) -> Section {
    let runs = pairs.iter().filter(|pair| pair.is_worse()).filter_map(|pair| pair.new);
    let why = |run: &Run| match (&run.error, run.unexpected().next(), run.absent_faults.first()) {
        (Some(error), ..) => {
            format!("ends in an error, {}", code(error.lines().next().unwrap_or("")))
        }
        (_, None, Some(fault)) => format!("never has the fault {}", code(fault)),
        _ if run.unexpected().all(|finding| finding.too_long.is_some()) => {
            format!("{} has a fault that outlasts its `at-most`", code(&run.unwinder))
        }
        _ => format!("{} has a fault that is not expected", code(&run.unwinder)),
    };
    let row = |same: Vec<&Run>| {
        let programs = names(same.iter().map(|run| &run.name), 4);
        format!("- {} of {programs}: {}", counted(same.len(), "run"), why(same[0]))
    };
    let rows = grouped_by(runs, |run| why(run)).into_iter().map(row).collect();
    Section { title: "Runs that stopped being as expected", head: "", rows }
}

pub(super) fn all_changed(pairs: &[Pair<'_>]) -> Section {
    let mut changed: Vec<_> =
        pairs.iter().filter(|it| it.outcomes().0 != it.outcomes().1).collect();
    changed.sort_by_key(|pair| !pair.is_worse());
    let row = |same: Vec<&Pair<'_>>| {
        let (old, new) = same[0].outcomes();
        let settings = names(same.iter().map(|pair| pair.run.settings()), 4);
        format!("| {} | {settings} | {} | {} |", code(&same[0].run.name), old.words(), new.words())
    };
    let groups = grouped_by(changed, |pair| (&pair.run.name, pair.outcomes()));
    Section {
        title: "Programs whose outcome changed",
        head: "| Program | Runs | Before | After |\n| --- | --- | --- | --- |\n",
        rows: groups.into_iter().map(row).collect(),
    }
}
