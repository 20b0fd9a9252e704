//! What each engine pays, while no profiler is looking, for stacks that one could walk.

use std::{collections::BTreeMap, path::Path};

use stepwind_emu::{
    Run,
    render::{
        Page, Table, Tone,
        figures::{counted, grouped, percent},
    },
    report::Share,
};
use unwind_core::Arch;

use crate::{
    Error,
    files::Document,
    suite::{Case, Selection, Suite, in_parallel},
    yaml::Target,
};

/// The same scenarios, run on several engines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// By architecture, and then in the order in which the engines were given.
    pub costs: Vec<EngineCost>,
    /// How many cases count: those that every engine runs as it is.
    pub compared: usize,
    /// How many do not.
    pub left_out: usize,
}

/// One engine's totals on one architecture.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EngineCost {
    /// Its name.
    pub engine: String,
    /// The architecture.
    pub arch: Arch,
    /// Everything that ran.
    pub all: Share,
    /// The part of that which is bookkeeping.
    pub bookkeeping: Share,
}

impl Comparison {
    /// Runs `paths`, as [`Suite::gather`] reads them, on each engine. The first is the yardstick.
    pub fn measure(
        paths: &[impl AsRef<Path>],
        engines: &[Document],
        selection: &Selection,
    ) -> Result<Self, Error> {
        let mut cases = BTreeMap::<_, Vec<_>>::new();
        for engine in engines {
            let mut selection = selection.clone();
            selection.engine = Some(engine.clone());
            // A run needs an unwinder, but its figures do not depend on which.
            selection.unwinders = vec!["frame-pointer".into()];
            let suite = Suite::gather(paths, selection)?;
            for (case, run) in suite.cases().iter().zip(in_parallel(0, suite.cases(), run)) {
                let Target { arch, os } = case.target();
                cases.entry((arch, os, case.reference().to_owned())).or_default().push(run?);
            }
        }

        let mut costs = BTreeMap::new();
        let (mut compared, mut left_out, mut obstacle) = (0, 0, None);
        for ((arch, ..), runs) in cases {
            match runs.into_iter().collect::<Result<Vec<_>, _>>() {
                Ok(runs) => {
                    compared += 1;
                    for (index, (engine, run)) in engines.iter().zip(&runs).enumerate() {
                        let cost = costs.entry((arch, index));
                        cost.or_insert_with(|| EngineCost::new(engine.name(), arch)).add(run);
                    }
                }
                Err(reason) => (left_out, obstacle) = (left_out + 1, obstacle.or(Some(reason))),
            }
        }
        match obstacle.filter(|_| compared == 0) {
            Some(reason) => Err(Error::new(format!("no scenario runs on every engine: {reason}"))),
            None => Ok(Self { costs: costs.into_values().collect(), compared, left_out }),
        }
    }

    /// A table for each architecture.
    pub fn page(&self) -> Page {
        let mut page = Page::new();
        for costs in self.costs.chunk_by(|a, b| a.arch == b.arch) {
            let yardstick = &costs[0];
            let against = format!("vs {}", yardstick.engine);
            let mut table = Table::with_figures(1..9);
            let columns = |unit| [unit, "bookkeeping", "share", &against].map(|c| Tone::Dim.of(c));
            let headings = ["instructions", "cycles"].into_iter().flat_map(columns);
            table.row([Tone::Strong.of(yardstick.arch)].into_iter().chain(headings));
            for cost in costs {
                let figures = |of: fn(Share) -> u64| {
                    let (all, part) = (of(cost.all), of(cost.bookkeeping));
                    let growth = 100.0 * (all as f64 / of(yardstick.all) as f64 - 1.0);
                    [grouped(all), grouped(part), percent(part, all), format!("{growth:+.1}%")]
                };
                let figures = [figures(|share| share.stops), figures(|share| share.cycles)];
                table.row([&cost.engine].into_iter().chain(figures.as_flattened()));
            }
            page.nest(0, table.into_page());
            page.gap();
        }
        page.line(format!("Totals of {}.", counted(self.compared, "case")));
        if self.left_out > 0 {
            let count = self.left_out;
            page.line(format!("Left out: {count} that are not generated code, change their engine, or do not run on all."));
        }
        page
    }
}

impl EngineCost {
    fn new(engine: &str, arch: Arch) -> Self {
        Self { engine: engine.into(), arch, all: Share::default(), bookkeeping: Share::default() }
    }

    fn add(&mut self, run: &Run) {
        self.all.stops += run.stops;
        self.all.cycles += run.cycles;
        let regions = run.functions.iter().flat_map(|function| &function.regions);
        for region in regions.filter(|region| region.name == crate::codegen::BOOKKEEPING) {
            self.bookkeeping.stops += region.stops;
            self.bookkeeping.cycles += region.cycles;
        }
    }
}

/// The outer error is an input that cannot be read. The inner one says why a case does not count.
fn run(case: &Case) -> Result<Result<Run, String>, Error> {
    let (scenario, name) = (case.scenario()?, case.name());
    let has_assembly = scenario.functions.values().any(|function| function.asm.is_some());
    // Tables change no instruction.
    let mut overridden = scenario.r#override.iter().flat_map(|change| change.entries());
    Ok(if scenario.is_binary() || has_assembly {
        Err(format!("`{name}` is not generated code"))
    } else if overridden.any(|(key, _)| key != "tables") {
        Err(format!("`{name}` changes its engine"))
    } else {
        let run = case.run().swap_remove(0);
        run.error.clone().map_or(Ok(run), Err)
    })
}
