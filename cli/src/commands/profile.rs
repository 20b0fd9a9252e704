//! `stepwind profile`.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    num::NonZeroU64,
    path::PathBuf,
};

use clap::Args;
use stepwind_emu::{
    profile::{self, Side},
    render::Tone,
};

use super::Status;
use crate::{choices::Choices, console, error::Error, inputs::Process, progress::Progress};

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

type Writer<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

impl Profile {
    pub fn run(self) -> Result<Status, Error> {
        let profile = self.record()?;
        let files: [(&str, Writer<'_>); 4] = [
            ("svg", &|out| profile.write_flame_graph(out)),
            ("profile.json", &|out| profile.write_firefox(out)),
            ("true.folded", &|out| profile.write_folded(Side::True, out)),
            ("unwound.folded", &|out| profile.write_folded(Side::Unwound, out)),
        ];
        fs::create_dir_all(&self.out)
            .map_err(|cause| console::cannot("create", &self.out, cause))?;
        let mut page = profile.summary();
        page.gap();
        for (extension, write) in files {
            let path = self.out.join(format!("{}.{extension}", profile.run().name));
            let written = File::create(&path).map(BufWriter::new).and_then(|mut out| {
                write(&mut out)?;
                out.flush()
            });
            written.map_err(|cause| console::cannot("write", &path, cause))?;
            page.line(Tone::Dim.of("wrote ").then(Tone::Plain, path.display()));
        }
        console::print_page(&page)?;
        Ok(Status::AsExpected)
    }

    fn record(&self) -> Result<profile::Profile, Error> {
        let (mut selection, progress) =
            (self.process.select(self.choices.selection()?), Progress::new());
        selection.progress = Some(progress.stop_counter());
        progress.expect_cases(1);
        let case = self.process.one_case(self.path.as_deref(), selection)?.compile()?;
        let mut subjects = case.subjects()?;
        let subject = subjects.first_mut().ok_or("there is no unwinder to profile")?;
        Ok(profile::Profile::record(&case.program, subject, &case.options, self.interval)?)
    }
}
