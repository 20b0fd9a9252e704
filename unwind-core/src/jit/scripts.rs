//! The `jit` unwinder: the scripts on the stack, from the JIT's frames and the label stack.

use alloc::{string::String, vec::Vec};

use super::{
    Layouts,
    activations::{Found, Halt, Walk},
    explain,
    frames::Frames,
    labels::{self, Label},
    merge::merge,
};
use crate::{Answer, Ending, Frame, Location, Process, Sample, UnwindError, Unwinder, View};

/// The settings of [`Jit`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, rename_all = "kebab-case", deny_unknown_fields))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct JitSettings {
    /// What to do with a script frame whose code is not in the code table.
    pub missing_entry: MissingEntry,
}

/// What to do with a script frame whose code is not in the code table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "kebab-case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum MissingEntry {
    /// Leave the frame out.
    #[default]
    Skip,
    /// Give no answer, as a failed assertion would.
    Crash,
}

/// The profiling frame iterator. It answers in the script view.
#[derive(Clone, Debug)]
pub struct Jit {
    layouts: Layouts,
    settings: JitSettings,
    process: Option<Process>,
    pub(super) found: Found,
    labels: Vec<Label>,
    merged: Vec<Frame>,
}

impl Jit {
    /// An unwinder for an engine with these layouts.
    pub fn new(layouts: Layouts, settings: JitSettings) -> Self {
        let (process, found, labels, merged) = Default::default();
        Self { layouts, settings, process, found, labels, merged }
    }

    /// Reads the label stack and walks the JIT frames. What it has found stays, even if it fails.
    pub(super) fn collect(&mut self, sample: &Sample<'_>) -> Result<Ending, UnwindError> {
        self.found.frames.clear();
        self.found.resume_points.clear();
        self.labels.clear();
        let Some(process) = &self.process else {
            return Err(UnwindError::Other("not attached to a process".into()));
        };
        let Some(runtime) = process.runtime else { return Ok(Ending::Root) };

        let fields = self.layouts.fields;
        let flag = |offset: Option<u64>| {
            offset.map(|offset| sample.memory.word(runtime.wrapping_add(offset))).transpose()
        };
        if flag(fields.profiling)? == Some(0) || flag(fields.suppressed)?.unwrap_or(0) != 0 {
            return Ok(Ending::Declined);
        }
        let frames = Frames { layouts: &self.layouts, process, sample };
        labels::read(&frames, runtime, &mut self.labels)?;
        match Walk::new(frames, self.settings.missing_entry, runtime, &mut self.found).run() {
            Ok(()) => Ok(Ending::Root),
            Err(Halt::Failed(error)) => Err(error),
            Err(Halt::GaveUp) => {
                self.found.frames.clear();
                self.labels.clear();
                Ok(Ending::Declined)
            }
        }
    }

    /// What [`collect`](Self::collect) found, interleaved with `native`, innermost first.
    pub(super) fn merge_with(&mut self, native: &[Frame]) -> impl Iterator<Item = Frame> {
        self.merged.clear();
        merge(native, &self.found.frames, &self.labels, &mut self.merged);
        self.merged.iter().rev().copied()
    }

    /// The rule for a script or a label in `answer`, which must be of the latest sample.
    pub(super) fn rule(&self, answer: &Answer, frame: usize) -> Option<String> {
        explain::rule(answer.frames(), frame, &self.found.frames)
    }
}

impl Unwinder for Jit {
    fn view(&self) -> View {
        View::Script
    }

    fn attach(&mut self, process: &Process) -> Result<(), UnwindError> {
        self.process = Some(process.clone());
        Ok(())
    }

    fn unwind(&mut self, sample: &Sample<'_>, answer: &mut Answer) -> Result<Ending, UnwindError> {
        let ending = self.collect(sample);
        self.merge_with(&[])
            .filter(|frame| matches!(frame.location, Location::Script(_)))
            .try_for_each(|frame| answer.push(frame))?;
        ending
    }

    fn explain(&mut self, sample: &Sample<'_>, frame: usize) -> Option<String> {
        let mut answer = Answer::default();
        // A walk that fails still has rules for the frames that it found.
        let _ = self.unwind(sample, &mut answer);
        self.rule(&answer, frame)
    }
}
