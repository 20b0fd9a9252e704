//! `stepwind export`.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    slice,
};

use clap::{Args, ValueEnum};
use stepwind_scenarios::{export::executable, recipe::Recipe, suite::Case};

use super::Status;
use crate::{
    choices::{Program, recipe},
    console,
    error::Error,
    inputs::one_case,
    outputs::{Guard, Output},
};

/// Write a scenario as a static Linux executable, or as JavaScript for a real engine
///
/// A scenario with several targets is built for the first.
#[derive(Args)]
pub struct Export {
    /// A scenario or a built-in name
    path: PathBuf,
    /// What to write
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The engine that the JavaScript is for [default: the first that is built in]
    #[arg(long, value_name = "RECIPE")]
    real_engine: Option<String>,
    /// The file to write [default: NAME.ARCH.elf or NAME.js]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    program: Program,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    /// For real hardware, gdb and objdump
    #[default]
    Elf,
    /// A script that marks itself, for `check --real-engine` or the engine's stock shell
    Javascript,
}

impl Export {
    pub fn run(self) -> Result<Status, Error> {
        let case = one_case(&self.path, self.program.selection()?)?;
        if self.format == Format::Javascript {
            return self.write_script(&case).map(|()| Status::AsExpected);
        } else if self.real_engine.is_some() {
            return Err("--real-engine is for --format javascript".into());
        }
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

    fn write_script(self, case: &Case) -> Result<(), Error> {
        let engine = match &self.real_engine {
            Some(reference) => recipe(reference, true)?,
            None => Recipe::built_in()?
                .into_iter()
                .find(Recipe::is_engine)
                .ok_or("give --real-engine")?,
        };
        let script = case.script(&engine)?.to_string();
        let out = self.out.unwrap_or_else(|| format!("{}.js", case.name()).into());
        Guard::new(slice::from_ref(case), engine.paths())?.claim(&out, Output::Script)?;
        // An exported script is where users start their own.
        let is_spare = |old: Vec<u8>| old.is_empty() || old == script.as_bytes();
        if out.is_file() && !fs::read(&out).is_ok_and(is_spare) {
            return Err(
                Output::Script.refuse(&out, "it would replace a file that says something else")
            );
        }
        console::save(&out, script)?;
        if out.symlink_metadata().is_ok_and(|file| file.is_file()) {
            console::print(&format!("Wrote {}.\n", out.display()))?;
        }
        Ok(())
    }
}
