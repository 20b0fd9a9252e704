//! `stepwind header`.

use clap::Args;
use stepwind_scenarios::recipe::HEADER;

use super::Status;
use crate::{console, error::Error};

/// Print stepwind.h, which declares unwinders that run inside the guest
#[derive(Args)]
pub struct Header {}

impl Header {
    pub fn run(self) -> Result<Status, Error> {
        console::print(HEADER).map(|()| Status::AsExpected)
    }
}
