//! `stepwind diff`.

use std::path::{Path, PathBuf};

use clap::Args;
use stepwind_emu::{Report, render};

use super::Status;
use crate::{console, error::Error, stored};

/// Print, as Markdown, what got worse between two reports, and what changed in the engine
#[derive(Args)]
pub struct Diff {
    /// The earlier output of `stepwind check --format json`
    #[arg(value_name = "OLD.json")]
    old: PathBuf,
    /// The later one
    #[arg(value_name = "NEW.json")]
    new: PathBuf,
    /// Exit with status 1 if a fault is new or longer, or a run stopped being as expected
    #[arg(long)]
    fail_if_worse: bool,
}

impl Diff {
    pub fn run(self) -> Result<Status, Error> {
        let (old, new) = (read(&self.old)?, read(&self.new)?);
        let diff = render::Diff::new(&old, &new);
        console::print(&diff.to_string())?;
        let fails = self.fail_if_worse && diff.is_worse();
        Ok(if fails { Status::NotAsExpected } else { Status::AsExpected })
    }
}

fn read(path: &Path) -> Result<Report, Error> {
    render::read_json(stored::open(path)?).map_err(|cause| console::cannot("read", path, cause))
}
