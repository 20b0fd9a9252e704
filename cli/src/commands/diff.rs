//! `stepwind diff`.

use std::{
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

use clap::Args;
use stepwind_emu::{Report, render};

use super::Status;
use crate::{console, error::Error};

/// Print, as Markdown, which faults appeared between two reports and which went
#[derive(Args)]
pub struct Diff {
    /// The earlier output of `stepwind check --format json`
    #[arg(value_name = "OLD.json")]
    old: PathBuf,
    /// The later one
    #[arg(value_name = "NEW.json")]
    new: PathBuf,
}

impl Diff {
    pub fn run(self) -> Result<Status, Error> {
        console::print(&render::diff(&read(&self.old)?, &read(&self.new)?))?;
        Ok(Status::AsExpected)
    }
}

fn read(path: &Path) -> Result<Report, Error> {
    let file = File::open(path).map_err(|cause| console::cannot("read", path, cause))?;
    render::read_json(BufReader::new(file)).map_err(|cause| console::cannot("read", path, cause))
}
