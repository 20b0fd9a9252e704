//! `stepwind bookkeeping`.

use std::path::PathBuf;

use clap::Args;
use stepwind_scenarios::{
    bookkeeping::Comparison,
    files::{Document, Shelf},
    suite::Selection,
};
use unwind_core::Arch;

use super::Status;
use crate::{console, error::Error};

/// The yardstick, and then the engines that are held against it by default, one to a line.
const ENGINES: &str = include_str!("bookkeeping.txt");

/// Print what each engine spends on profiler bookkeeping, beside one that is always exact
#[derive(Args)]
pub struct Bookkeeping {
    /// Scenarios, folders or built-in names [default: the built-in library]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A built-in engine or an engine file (repeatable) [default: two that have the library's tiers]
    #[arg(long)]
    engine: Vec<String>,
    /// x86_64 or aarch64 (repeatable)
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<Arch>,
}

impl Bookkeeping {
    pub fn run(self) -> Result<Status, Error> {
        let mut names: Vec<&str> = self.engine.iter().map(String::as_str).collect();
        let mut built_in = ENGINES.lines();
        let yardstick = built_in.next();
        if names.is_empty() {
            names.extend(built_in);
        }
        names.retain(|&name| Some(name) != yardstick);
        let engines =
            yardstick.iter().chain(&names).map(|name| Document::find(Shelf::Engines, name));
        let engines = engines.collect::<Result<Vec<_>, _>>()?;
        let mut selection = Selection::default();
        selection.archs = self.arch;
        console::print_page(&Comparison::measure(&self.paths, &engines, &selection)?.page())?;
        Ok(Status::AsExpected)
    }
}
