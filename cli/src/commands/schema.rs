//! `stepwind schema`.

use clap::{Args, ValueEnum};
use stepwind_scenarios::{files::Shelf, json_schema};

use super::Status;
use crate::{console, error::Error};

/// Print the JSON Schema that gives editors completion for scenarios or engines
#[derive(Args)]
pub struct Schema {
    /// The kind of file
    #[arg(value_enum, default_value_t)]
    of: Kind,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Kind {
    #[default]
    Scenario,
    Engine,
}

impl Schema {
    pub fn run(self) -> Result<Status, Error> {
        console::print(&json_schema(match self.of {
            Kind::Scenario => Shelf::Library,
            Kind::Engine => Shelf::Engines,
        }))?;
        Ok(Status::AsExpected)
    }
}
