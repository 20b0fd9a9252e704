//! `stepwind profile`.

use std::{fs, io, num::NonZeroU64, path::PathBuf, slice};

use clap::Args;
use stepwind_emu::{
    profile::{self, Side},
    render::Tone,
};
use stepwind_scenarios::suite::Case;

use super::Status;
use crate::{
    choices::Choices,
    console,
    error::Error,
    inputs::Process,
    outputs::{Guard, Output},
    progress::Progress,
};

/// Write the true and the unwound profile of one run, for the Firefox Profiler and as flame graphs
#[derive(Args)]
#[command(after_help = "Of several architectures, unwinders or samplers, the first is profiled.")]
pub struct Profile {
    /// A scenario, a binary or a built-in name
    #[arg(required_unless_present = "run")]
    path: Option<PathBuf>,
    /// Cycles between samples [default: 1, or enough for about 20,000 samples]
    #[arg(long, value_name = "N")]
    interval: Option<NonZeroU64>,
    /// The folder to write to
    #[arg(long, short, value_name = "DIR", default_value = "profiles")]
    out: PathBuf,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    process: Process,
}

type Writer = fn(&profile::Profile, &mut Vec<u8>) -> io::Result<()>;

const FILES: [(&str, Writer); 4] = [
    ("svg", |profile, out| profile.write_flame_graph(out)),
    ("profile.json", |profile, out| profile.write_firefox(out)),
    ("true.folded", |profile, out| profile.write_folded(Side::True, out)),
    ("unwound.folded", |profile, out| profile.write_folded(Side::Unwound, out)),
];

impl Profile {
    pub fn run(self) -> Result<Status, Error> {
        let (mut selection, progress) =
            (self.process.select(self.choices.selection()?), Progress::new());
        if selection.distinct {
            return Err("a profile needs every stop, so it cannot have --distinct".into());
        }
        selection.progress = Some(progress.stop_counter());
        progress.expect_cases(1);
        let case = self.process.one_case(self.path.as_deref(), selection)?;
        let mut guard = Guard::new(slice::from_ref(&case), self.choices.inputs())?;
        let mut files = Vec::new();
        for (extension, write) in FILES {
            let path = self.out.join(format!("{}.{extension}", case.name()));
            guard.claim(&path, Output::Profile)?;
            files.push((path, write));
        }
        let profile = self.record(&case)?;
        drop(progress);
        guard.confirm(slice::from_ref(profile.run()))?;

        fs::create_dir_all(&self.out)
            .map_err(|cause| console::cannot("create", &self.out, cause))?;
        let mut page = profile.summary();
        page.gap();
        for (path, write) in files {
            let mut contents = Vec::new();
            write(&profile, &mut contents)?;
            console::save(&path, contents)?;
            page.line(Tone::Dim.of("wrote ").then(Tone::Plain, path.display()));
        }
        console::print_page(&page)?;
        Ok(Status::AsExpected)
    }

    fn record(&self, case: &Case) -> Result<profile::Profile, Error> {
        let case = case.compile()?;
        let mut subjects = case.subjects()?;
        let subject = subjects.first_mut().ok_or("there is no unwinder to profile")?;
        Ok(profile::Profile::record(&case.program, subject, &case.options, self.interval)?)
    }
}
