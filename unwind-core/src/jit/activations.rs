//! Walks the JIT frames of every activation, youngest first.
//!
//! An activation is a run of JIT frames between two stretches of C++. Its youngest frame is found
//! in one of three ways:
//!
//! - from the registers, if the thread is in code whose prologues and epilogues have a fixed shape;
//! - from the last profiling frame, which JIT code stores as it enters and leaves each script;
//! - from the exit frame, if C++ is running. Older activations always use this.

use alloc::{format, vec::Vec};

use super::{
    Field, FrameRole, MissingEntry,
    explain::{Clue, Step},
    frames::{Cursor, Frames, not_in_table},
};
use crate::{CodeAddress, CodeEntry, CodeKind, KindId, ScriptFrame, ScriptId, UnwindError};

/// The bit of an exit frame's address that tells two kinds of exit apart.
const EXIT_TAG: u64 = 1;

/// A script frame, with what it takes to place it among native frames.
#[derive(Clone, Copy, Debug)]
pub(super) struct JitFrame {
    pub frame: ScriptFrame,
    pub clue: Clue,
    pub step: Option<Step>,
    /// The address of its physical frame.
    pub address: u64,
    /// The address of its activation.
    pub activation: u64,
    /// The lowest address that its activation's frames are believed to cover.
    pub end: u64,
}

/// The registers of the C++ function that entered an activation.
#[derive(Clone, Copy, Debug)]
pub(super) struct ResumePoint {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
}

/// What a walk finds, youngest first. It is kept between samples for its capacity.
#[derive(Clone, Debug, Default)]
pub(super) struct Found {
    pub frames: Vec<JitFrame>,
    pub resume_points: Vec<ResumePoint>,
}

/// One walk of one sample.
pub(super) struct Walk<'a> {
    frames: Frames<'a>,
    missing_entry: MissingEntry,
    runtime: u64,
    activation: u64,
    end: u64,
    found: &'a mut Found,
}

/// What a code address says about the last profiling frame.
enum Fit {
    /// It is a position in that frame's code.
    Yes,
    /// It is in code of which nothing is known.
    Dummy,
    No,
}

impl<'a> Walk<'a> {
    pub fn new(
        frames: Frames<'a>,
        missing: MissingEntry,
        runtime: u64,
        found: &'a mut Found,
    ) -> Self {
        Self { frames, missing_entry: missing, runtime, activation: 0, end: 0, found }
    }

    pub fn run(mut self) -> Result<(), UnwindError> {
        let fields = self.frames.layouts.fields;
        self.activation = self.read(fields.profiling_activation.map(Field::Runtime))?;

        // Exit frames are never cleared, so one below the frames seen so far is dead.
        let floor = self.start_from_registers()?;
        let mut youngest = floor.is_none();
        while self.activation != 0 {
            let exit = self.read(fields.exit_frame)?;
            if youngest && fields.last_profiling_frame.is_some() && exit & EXIT_TAG == 0 {
                self.start_from_last_frame()?;
            } else if exit != 0 && exit >= floor.unwrap_or(0) {
                self.start_from_exit(exit)?;
            }
            youngest = false;

            let previous = self.read(fields.previous)?;
            if previous != 0 && previous <= self.activation {
                return Err(UnwindError::Other(format!(
                    "{previous:#x} is not an older activation"
                )));
            }
            self.activation = previous;
        }
        Ok(())
    }

    /// A field that the engine does not have reads as zero.
    fn read(&self, field: Option<Field>) -> Result<u64, UnwindError> {
        let address = match field {
            Some(Field::Runtime(offset)) => self.runtime.wrapping_add(offset),
            Some(Field::Activation(offset)) => self.activation.wrapping_add(offset),
            None => return Ok(0),
        };
        self.frames.sample.memory.word(address)
    }

    fn entry(&self, pc: CodeAddress) -> Option<&'a CodeEntry> {
        self.frames.sample.code_table.find(pc.for_lookup())
    }

    /// Gives the highest address walked, or `None` if the pc is not in code of a fixed shape.
    fn start_from_registers(&mut self) -> Result<Option<u64>, UnwindError> {
        let sample = self.frames.sample;
        let pc = CodeAddress::Interrupted(sample.pc);
        let Some(entry) = self.entry(pc) else { return Ok(None) };
        let layout = self.frames.layout(entry.frame)?;
        if !layout.fixed_shape {
            return Ok(None);
        }
        self.end = sample.sp;
        if layout.role == FrameRole::Entry {
            return Ok(Some(sample.sp));
        }
        let (top, clue) = match entry.state_at(sample.pc) {
            None => {
                let fp = sample.register(self.frames.layouts.frame_register)?;
                (self.frames.at_frame_pointer(layout, fp, pc), Clue::Registers)
            }
            Some(state) => {
                // Compiled code names its script with no help from the frame.
                if let CodeKind::Script { .. } = entry.code {
                    self.name(&Cursor { layout, address: sample.sp, pc }, Clue::PartialFrame)?;
                }
                (self.frames.caller_of_partial(state)?, Clue::Callee)
            }
        };
        Ok(Some(self.walk(top, Some(clue))?.max(sample.sp)))
    }

    fn start_from_exit(&mut self, exit: u64) -> Result<(), UnwindError> {
        let layout = self.frames.find(|layout| layout.exit_tag == Some(exit & EXIT_TAG));
        let layout =
            layout.ok_or_else(|| UnwindError::Other(format!("{exit:#x} is no exit frame")))?;
        self.end = exit & !EXIT_TAG;
        let frame = Cursor { layout, address: self.end, pc: CodeAddress::Return(0) };
        self.walk(frame, None).map(drop)
    }

    /// The last profiling frame says which frame is youngest, but not where in its code it is. The
    /// pc may say, or else the last call site; if neither fits the frame, the tier is a guess.
    fn start_from_last_frame(&mut self) -> Result<(), UnwindError> {
        let fields = self.frames.layouts.fields;
        let address = self.read(fields.last_profiling_frame)?;
        let layout = self.frames.find(|layout| layout.tracked);
        let Some(layout) = layout.filter(|_| address != 0) else { return Ok(()) };
        let sample = self.frames.sample;
        let mut frame = Cursor { layout, address, pc: CodeAddress::Interrupted(sample.pc) };
        let script = self.frames.script(&frame)?;

        self.end = sample.sp;
        let (mut fit, mut clue) = (self.fit(frame.pc, script)?, Clue::LastFrameAndPc);
        if let Fit::No = fit {
            (self.end, clue) = (address, Clue::LastFrameAndCallSite);
            frame.pc = self.frames.return_to(self.read(fields.last_profiling_call_site)?);
            fit = self.fit(frame.pc, script)?;
        }
        match fit {
            Fit::Yes => self.walk(frame, Some(clue)).map(drop),
            Fit::Dummy => Ok(()),
            Fit::No => {
                if let Some(tier) = self.fallback_tier(script) {
                    let guess = ScriptFrame { script, tier, inline_depth: 0 };
                    self.push(guess, &frame, Clue::LastFrameAlone);
                }
                self.walk(frame, None).map(drop)
            }
        }
    }

    fn fit(&self, pc: CodeAddress, script: ScriptId) -> Result<Fit, UnwindError> {
        let Some((entry, _)) = self.owner(pc) else { return Ok(Fit::No) };
        // The pc is trusted in code that inlines nothing, whichever script it belongs to.
        let trusted = matches!(pc, CodeAddress::Interrupted(_));
        Ok(match entry.code {
            CodeKind::Script { script: own, .. } if own == script => Fit::Yes,
            CodeKind::Script { .. } if trusted && !self.frames.layout(entry.frame)?.inlines => {
                Fit::Yes
            }
            CodeKind::Interpreter => Fit::Yes,
            CodeKind::Dummy => Fit::Dummy,
            _ => Fit::No,
        })
    }

    /// The lowest compiled tier if the script has been compiled at all, else the shared interpreter.
    fn fallback_tier(&self, script: ScriptId) -> Option<KindId> {
        let entries = self.frames.sample.code_table.entries();
        let shared = entries.iter().find(|entry| entry.code == CodeKind::Interpreter);
        let shared = shared.map(|entry| entry.frame);
        let compiled =
            |e: &CodeEntry| matches!(e.code, CodeKind::Script { script: s, .. } if s == script);
        if shared.is_some() && !entries.iter().any(compiled) {
            return shared;
        }
        self.frames
            .kind(self.frames.find(|layout| layout.tracked && !layout.inlines && !layout.shared)?)
    }

    /// The entry for `pc` and the position in it, seeing through an inline cache to its owner.
    fn owner(&self, pc: CodeAddress) -> Option<(&'a CodeEntry, CodeAddress)> {
        let entry = self.entry(pc)?;
        let CodeKind::InlineCache { rejoin } = entry.code else { return Some((entry, pc)) };
        let rejoin = CodeAddress::Return(rejoin);
        Some((self.entry(rejoin)?, rejoin))
    }

    /// Walks to the end of the activation, and gives the address of its oldest frame. The first
    /// frame is reported only if there is a `clue` to it.
    fn walk(&mut self, mut frame: Cursor<'a>, mut clue: Option<Clue>) -> Result<u64, UnwindError> {
        let mut oldest = 0;
        while frame.layout.role != FrameRole::Entry {
            oldest = frame.address;
            let is_script = frame.layout.role == FrameRole::Script;
            if let Some(clue) = clue.filter(|_| is_script) {
                self.name(&frame, clue)?;
            }
            (frame, clue) = (self.frames.caller(&frame)?, Some(Clue::Callee));
            if is_script && frame.layout.role == FrameRole::Entry {
                self.found.resume_points.extend(self.resume_point(&frame));
            }
        }
        Ok(oldest)
    }

    fn resume_point(&self, entry: &Cursor<'_>) -> Option<ResumePoint> {
        let return_address = entry.layout.return_address;
        Some(ResumePoint {
            pc: self.frames.return_to(self.frames.slot(entry, return_address).ok()?).address(),
            sp: entry.address.wrapping_add_signed(return_address).wrapping_add(8),
            fp: self.frames.slot(entry, entry.layout.saved_fp?).ok()?,
        })
    }

    /// Reports the scripts that a physical frame runs, innermost first.
    fn name(&mut self, frame: &Cursor<'a>, clue: Clue) -> Result<(), UnwindError> {
        let Some((entry, pc)) = self.owner(frame.pc) else {
            return match self.missing_entry {
                MissingEntry::Skip => Ok(()),
                MissingEntry::Crash => {
                    Err(UnwindError::Crashed(format!("{}", not_in_table(frame.pc))))
                }
            };
        };
        let (script, inlined) = match &entry.code {
            CodeKind::Script { script, inlined } => {
                let region = inlined.iter().find(|region| region.range.contains(&pc.for_lookup()));
                (*script, region.map_or(&[][..], |region| &region.scripts))
            }
            CodeKind::Interpreter => (self.frames.script(frame)?, &[][..]),
            _ => return Ok(()),
        };
        for depth in (0..=inlined.len()).rev() {
            let script = depth.checked_sub(1).map_or(script, |index| inlined[index]);
            let inline_depth = u8::try_from(depth).unwrap_or(u8::MAX);
            let found = ScriptFrame { script, tier: entry.frame, inline_depth };
            self.push(found, frame, clue);
        }
        Ok(())
    }

    fn push(&mut self, frame: ScriptFrame, host: &Cursor<'a>, clue: Clue) {
        self.found.frames.push(JitFrame {
            frame,
            clue,
            step: Step::of(host.layout),
            address: host.address,
            activation: self.activation,
            end: self.end,
        });
    }
}
