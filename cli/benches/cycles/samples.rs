//! Where `perf`'s timer finds a program that runs on the processor itself.

use std::{
    collections::HashMap,
    ops::{ControlFlow, Range},
    path::Path,
    process::{Command, Stdio},
};

use stepwind_emu::{Launch, Options, Stop, observe};
use tempfile::TempDir;

use crate::{Result, Weights};

/// The program runs again and again for this long.
const SECONDS: &str = "8";
/// Each interrupt disturbs the caches and the predictor, so they must not come too often.
const HERTZ: &str = "8000";
const REPEAT: &str = r#"while [ $SECONDS -lt "$0" ]; do "$@" >/dev/null || exit; done"#;

/// A file's name and an offset in it, and whether the run was an odd one.
type Sample = (String, u64, bool);

/// The samples of the odd runs, and of the even ones.
pub fn of(launch: &Launch) -> Result<[Weights; 2]> {
    let samples = record(launch)?;
    // By its last call the program has all its libraries, and Stepwind names their functions.
    let (mut late, mut halves) = (launch.clone(), [Weights::new(), Weights::new()]);
    late.from = Some("_exit".into());
    let observed = observe(&late.load()?, &mut [], &Options::default(), |stop| {
        for (file, offset, is_odd) in &samples {
            let function = function(stop, file, *offset).unwrap_or_default();
            *halves[usize::from(*is_odd)].entry(function).or_default() += 1.0;
        }
        ControlFlow::Break(())
    });
    Ok(observed.error.map_or(Ok(halves), Err)?)
}

/// A module is called `libz.so.1` where its file is `libz.so.1.2.13`.
fn function(stop: &Stop<'_>, file: &str, offset: u64) -> Option<(String, String)> {
    let module = stop.process().modules.iter().find(|module| file.starts_with(&module.name))?;
    Some((module.name.clone(), stop.function_at(module.base + offset)?.name.clone()))
}

fn record(launch: &Launch) -> Result<Vec<Sample>> {
    let folder = TempDir::new()?;
    let data = folder.path().join("perf.data");
    let mut perf = Command::new("perf");
    perf.args(["record", "-q", "-e", "cpu-clock:u", "-F", HERTZ, "-o"]).arg(&data);
    perf.args(["env", "-i"]).args(&launch.environment).args(["/bin/bash", "-c", REPEAT, SECONDS]);
    perf.arg(&launch.program).args(&launch.arguments).stdin(Stdio::null());
    output(perf.current_dir(launch.folder.as_deref().ok_or("the program has no folder")?))?;
    let mut script = Command::new("perf");
    script.args(["script", "-F", "pid,ip", "--show-mmap-events", "-i"]).arg(&data);
    let text = output(&mut script)?;

    let (mut mapped, mut samples) = (HashMap::<&str, (bool, Vec<Mapping<'_>>)>::new(), Vec::new());
    for line in text.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        let is_odd = mapped.len() % 2 == 1;
        let (is_odd, mappings) = mapped.entry(words[0]).or_insert((is_odd, Vec::new()));
        if let [_, pc] = words[..] {
            let pc = u64::from_str_radix(pc, 16)?;
            let found = mappings.iter().rfind(|it| it.range.contains(&pc));
            samples.extend(
                found.map(|it| (it.file.into(), it.offset + (pc - it.range.start), *is_odd)),
            );
        } else {
            mappings.extend(Mapping::of(&words));
        }
    }
    Ok(samples)
}

struct Mapping<'a> {
    range: Range<u64>,
    offset: u64,
    file: &'a str,
}

impl<'a> Mapping<'a> {
    /// `9 PERF_RECORD_MMAP2 9/9: [0x563e78a0f000(0x13000) @ 0x4000 fe:00 247076 0]: r-xp /usr/bin/dash`
    fn of(words: &[&'a str]) -> Option<Self> {
        let number = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
        let (start, length) = words.get(3)?.trim_matches(['[', ')']).split_once('(')?;
        let file = Path::new(*words.last()?).file_name()?.to_str()?;
        let range = number(start)?..number(start)? + number(length)?;
        Some(Self { range, offset: number(words.get(5)?)?, file })
    }
}

pub fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().map_err(|cause| format!("cannot run {name}: {cause}"))?;
    if !output.status.success() {
        return Err(format!("{name} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
