//! `stepwind mutants`.

use std::{num::NonZeroUsize, path::PathBuf};

use clap::{Args, value_parser};
use stepwind_scenarios::{
    mutants,
    suite::{Selection, Suite},
};

use super::Status;
use crate::{console, error::Error, inputs, progress::Progress};

/// Plant faults in bookkeeping, layouts and tables, and count those that scenarios catch
#[derive(Args)]
pub struct Mutants {
    /// Scenarios, folders or built-in names [default: the built-in library]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Try only the mutants whose names contain this
    #[arg(long, value_name = "TEXT")]
    named: Option<String>,
    /// Try only this many, chosen by the seed
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// The seed of the sample
    #[arg(long, value_name = "N", default_value_t = 0, requires = "sample")]
    seed: u64,
    /// Try each mutant in at most this many cases, the likeliest first [default: all]
    #[arg(long, value_name = "N")]
    cases: Option<NonZeroUsize>,
    /// List every mutant, and not only the survivors
    #[arg(long)]
    all: bool,
    /// Fail if a smaller share of the mutants that change an answer is caught
    #[arg(long, value_name = "PERCENT", default_value_t = 95, value_parser = value_parser!(u64).range(..=100))]
    at_least: u64,
    /// How many mutants to try at once [default: one for each processor]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Mutants {
    pub fn run(self) -> Result<Status, Error> {
        let (mut selection, progress) = (Selection::default(), Progress::new());
        selection.progress = Some(progress.stop_counter());
        let suite = Suite::gather(&self.paths, selection)?;
        inputs::warn(&suite);
        console::complain(&inputs::notes(&suite));
        let mut mutants = mutants::Mutants::of(&suite)?;
        if let Some(text) = &self.named {
            mutants.keep_named(text);
        }
        if let Some(count) = self.sample {
            mutants.keep_sample(count.get(), self.seed);
        }
        if let Some(count) = self.cases {
            mutants.keep_likeliest(count.get());
        }
        progress.expect_cases(mutants.count());
        let score = mutants.run(self.jobs.map_or(0, usize::from), || progress.finish_case())?;
        drop(progress);
        console::print_page(&score.page(self.all))?;
        let is_enough = 100 * score.caught() >= self.at_least * score.visible();
        Ok(if is_enough { Status::AsExpected } else { Status::NotAsExpected })
    }
}
