//! The `gecko` unwinder: a native walk, the JIT's frames and the label stack, merged.

use alloc::{boxed::Box, string::String, vec::Vec};
use core::ops::Range;

use super::{Jit, JitSettings, Layouts};
use crate::{
    Answer, Ending, Frame, Location, Process, Sample, UnwindError, Unwinder, View,
    native::{NativeWalker, Start},
};

/// How many resume points the profiler has room for.
const MAX_RESUME_POINTS: usize = 32;

/// The settings of [`Gecko`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, rename_all = "kebab-case", deny_unknown_fields))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GeckoSettings {
    /// Whether a native walk that ends early goes on from the registers that the next entry frame
    /// saved.
    pub resume_points: bool,
    /// How many of the innermost native frames to drop, taking them for the sampler's own.
    pub skip_frames: u8,
}

/// What Firefox's profiler shows. It answers in the merged view.
pub struct Gecko {
    jit: Jit,
    walker: Option<Box<dyn NativeWalker>>,
    settings: GeckoSettings,
    jit_region: Range<u64>,
    walked: Answer,
    native: Vec<Frame>,
}

impl Gecko {
    /// An unwinder for an engine with these layouts. With no `walker` it finds no native frames.
    pub fn new(
        layouts: Layouts,
        walker: Option<Box<dyn NativeWalker>>,
        settings: GeckoSettings,
    ) -> Self {
        let jit = Jit::new(layouts, JitSettings::default());
        Self {
            jit,
            walker,
            settings,
            jit_region: 0..0,
            walked: Answer::default(),
            native: Vec::new(),
        }
    }

    fn walk_native(&mut self, sample: &Sample<'_>) -> Result<Ending, UnwindError> {
        let Some(walker) = &mut self.walker else {
            return Err(UnwindError::Other("there is no native walker".into()));
        };
        let room = if self.settings.resume_points { MAX_RESUME_POINTS } else { 0 };
        let mut ending = walker.walk(sample, Start::Interrupted, &mut self.walked);
        for point in self.jit.found.resume_points.iter().take(room) {
            if self.walked.frames().last().and_then(|frame| frame.sp) < Some(point.sp) {
                let start = Start::Resumed { pc: point.pc, sp: point.sp, fp: point.fp };
                ending = walker.walk(sample, start, &mut self.walked);
            }
        }
        ending
    }
}

impl Unwinder for Gecko {
    fn view(&self) -> View {
        View::Merged
    }

    fn attach(&mut self, process: &Process) -> Result<(), UnwindError> {
        self.jit_region = process.jit_region.clone();
        self.jit.attach(process)?;
        self.walker.as_mut().map_or(Ok(()), |walker| walker.attach(process))
    }

    fn unwind(&mut self, sample: &Sample<'_>, answer: &mut Answer) -> Result<Ending, UnwindError> {
        let scripts = self.jit.collect(sample);
        if scripts == Ok(Ending::Declined) {
            return scripts;
        }
        self.walked.clear();
        let native = self.walk_native(sample);

        // An address in the JIT's region has no symbol, so a profile has no name to show for it.
        let named = |frame: &&Frame| !matches!(frame.location, Location::Code(pc) if self.jit_region.contains(&pc.for_lookup()));
        self.native.clear();
        self.native.extend(
            self.walked.frames().iter().skip(self.settings.skip_frames.into()).filter(named),
        );

        self.jit.merge_with(&self.native).try_for_each(|frame| answer.push(frame))?;
        scripts.and(native)
    }

    fn explain(&mut self, sample: &Sample<'_>, frame: usize) -> Option<String> {
        let mut answer = Answer::default();
        // A walk that fails still has rules for the frames that it found.
        let _ = self.unwind(sample, &mut answer);
        self.jit.rule(&answer, frame).or_else(|| {
            let native = answer.frames().get(frame)?;
            let index = self.walked.frames().iter().position(|walked| walked == native)?;
            self.walker.as_mut()?.explain(sample, index)
        })
    }
}
