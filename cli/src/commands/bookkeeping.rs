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

/// The engine that the others are measured against.
const YARDSTICK: &str = "ideal";
/// The built-in engines that keep no state for a profiler, and lack the library's tiers.
const NO_BOOKS: [&str; 2] = ["native", "v8-like"];

/// Print what each engine spends on profiler bookkeeping, beside `ideal`
#[derive(Args)]
pub struct Bookkeeping {
    /// Scenarios, folders or built-in names [default: the built-in library]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A built-in engine or an engine file (repeatable) [default: the SpiderMonkey engines]
    #[arg(long)]
    engine: Vec<String>,
    /// x86_64 or aarch64 (repeatable)
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<Arch>,
}

impl Bookkeeping {
    pub fn run(self) -> Result<Status, Error> {
        let mut names: Vec<&str> = self.engine.iter().map(String::as_str).collect();
        if names.is_empty() {
            names.extend(Shelf::Engines.files().iter().map(|engine| engine.name()));
            names.retain(|name| !NO_BOOKS.contains(name));
        }
        names.retain(|&name| name != YARDSTICK);
        let engines =
            [YARDSTICK].iter().chain(&names).map(|name| Document::find(Shelf::Engines, name));
        let engines = engines.collect::<Result<Vec<_>, _>>()?;
        let mut selection = Selection::default();
        selection.archs = self.arch;
        console::print_page(&Comparison::measure(&self.paths, &engines, &selection)?.page())?;
        Ok(Status::AsExpected)
    }
}
