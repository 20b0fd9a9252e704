//! `stepwind export`.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    slice,
};

use clap::Args;
use stepwind_scenarios::export::executable;

use super::Status;
use crate::{
    choices::Program,
    console,
    error::Error,
    inputs::one_case,
    outputs::{Guard, Output},
};

/// Write a scenario as a static Linux executable, for real hardware, gdb and objdump
///
/// A scenario with several targets is built for the first.
#[derive(Args)]
pub struct Export {
    /// A scenario or a built-in name
    path: PathBuf,
    /// The file to write [default: NAME.ARCH.elf]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    program: Program,
}

impl Export {
    pub fn run(self) -> Result<Status, Error> {
        let case = one_case(&self.path, self.program.selection()?)?;
        let bytes = executable(&case.compile()?.program)?;
        let default = || format!("{}.{}.elf", case.name(), case.target().arch).into();
        let out = self.out.unwrap_or_else(default);
        Guard::new(slice::from_ref(&case), Vec::new())?.claim(&out, Output::Executable)?;
        console::save(&out, bytes)?;
        // `/dev/stdout` and the like take the bytes alone.
        if out.symlink_metadata().is_ok_and(|file| file.is_file()) {
            let permitted = fs::set_permissions(&out, Permissions::from_mode(0o755));
            permitted.map_err(|cause| console::cannot("mark as executable", &out, cause))?;
            console::print(&format!("Wrote {} for {}.\n", out.display(), case.target().arch))?;
        }
        Ok(Status::AsExpected)
    }
}
