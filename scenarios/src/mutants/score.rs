//! What became of each mutant.

use stepwind_emu::render::{
    Page, Table, Tone,
    figures::{grouped, percent},
};

use super::change::Class;

/// What becomes of a mutant, from the best to the worst evidence that scenarios notice it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fate {
    /// An expectation fails.
    Caught,
    /// The program itself fails, before any expectation does.
    BreaksProgram,
    /// Every expectation holds, but a snapshot changes.
    SnapshotOnly,
    /// An exact answer becomes inexact, and nothing notices.
    Missed,
    /// The answers that become or stay inexact were inexact before.
    Masked,
    /// Each answer that changes is exact.
    Harmless,
    /// No judged answer changes.
    Equivalent,
    /// The assembler rejects it, so it is no mutant and counts in no share.
    Unbuildable,
}

impl Fate {
    const ALL: [(Self, &str); 8] = [
        (Self::Caught, "caught"),
        (Self::BreaksProgram, "run fails"),
        (Self::SnapshotOnly, "snapshot only"),
        (Self::Missed, "missed"),
        (Self::Masked, "masked"),
        (Self::Harmless, "harmless"),
        (Self::Equivalent, "equivalent"),
        (Self::Unbuildable, "unbuildable"),
    ];
}

/// A mutant's class and name, its fate, and the evidence for that.
type Entry = (Class, String, (Fate, String));

/// What became of some [`Mutants`](super::Mutants).
#[derive(Clone, Debug)]
pub struct Score(Vec<Entry>);

impl Score {
    pub(super) fn new(mut entries: Vec<Entry>) -> Self {
        entries.sort();
        Self(entries)
    }

    /// How many made an expectation fail.
    pub fn caught(&self) -> u64 {
        count(&self.0, Fate::Caught)
    }

    /// How many changed an answer or the run, caught or not.
    pub fn visible(&self) -> u64 {
        count_up_to(&self.0, Fate::Harmless)
    }

    /// The survivors, or with `all` every mutant, and then the totals.
    pub fn page(&self, all: bool) -> Page {
        let mut page = Page::new();
        for (fate, heading) in Fate::ALL {
            let survives = Fate::Caught < fate && fate < Fate::Equivalent;
            if (all || survives) && count(&self.0, fate) > 0 {
                page.line(Tone::Strong.of(heading));
                for (_, name, (_, evidence)) in self.0.iter().filter(|entry| entry.2.0 == fate) {
                    page.line(format!("  {name}"));
                    if !evidence.is_empty() {
                        page.line(Tone::Dim.of(format!("      {evidence}")));
                    }
                }
                page.gap();
            }
        }
        page.nest(0, self.totals());
        page.gap();
        let (caught, visible) = (self.caught(), self.visible());
        for (whole, what) in [
            (visible, "that change an answer"),
            (count_up_to(&self.0, Fate::Equivalent), "with the equivalent ones"),
        ] {
            let share = percent(caught, whole);
            page.line(format!("Caught {share} of the {} {what}.", grouped(whole)));
        }
        page
    }

    fn totals(&self) -> Page {
        let mut table = Table::with_figures(1..1 + Fate::ALL.len());
        let headings = [""].into_iter().chain(Fate::ALL.map(|(_, heading)| heading));
        table.row(headings.map(|heading| Tone::Dim.of(heading)));
        let classes = self.0.chunk_by(|a, b| a.0 == b.0).map(|class| (class[0].0.name(), class));
        for (name, entries) in classes.chain([("all", &self.0[..])]) {
            let figures = Fate::ALL.map(|(fate, _)| grouped(count(entries, fate)));
            table.row([name.to_owned()].into_iter().chain(figures));
        }
        table.into_page()
    }
}

fn count(entries: &[Entry], fate: Fate) -> u64 {
    entries.iter().filter(|entry| entry.2.0 == fate).count() as u64
}

fn count_up_to(entries: &[Entry], worst: Fate) -> u64 {
    entries.iter().filter(|entry| entry.2.0 <= worst).count() as u64
}
