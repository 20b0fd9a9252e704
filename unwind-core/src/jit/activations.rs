//! Walks the JIT frames of every activation, youngest first.
//!
//! An activation is a run of JIT frames between two stretches of C++. `starts` finds the youngest
//! frame of the first. Each older one is found from its *anchor*: what it stored as it called C++.

use alloc::{format, vec::Vec};

use super::{
    Field, FrameRole, MissingEntry,
    explain::{Clue, Step},
    frames::{Cursor, Frames, not_in_table},
};
use crate::{CodeAddress, CodeEntry, CodeKind, ScriptFrame, UnwindError};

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
    pub(super) frames: Frames<'a>,
    missing_entry: MissingEntry,
    runtime: u64,
    pub(super) activation: u64,
    pub(super) end: u64,
    /// The entry frame that the walk last came to.
    entry: Option<Cursor<'a>>,
    found: &'a mut Found,
}

/// Why a walk has no whole answer.
pub(super) enum Halt {
    GaveUp,
    Failed(UnwindError),
}

impl From<UnwindError> for Halt {
    fn from(error: UnwindError) -> Self {
        Self::Failed(error)
    }
}

impl<'a> Walk<'a> {
    pub fn new(
        frames: Frames<'a>,
        missing: MissingEntry,
        runtime: u64,
        found: &'a mut Found,
    ) -> Self {
        Self { frames, missing_entry: missing, runtime, activation: 0, end: 0, entry: None, found }
    }

    pub fn run(mut self) -> Result<(), Halt> {
        let fields = self.frames.layouts.fields;
        self.activation = self.read(fields.profiling_activation.map(Field::Runtime))?;
        // Anchors need not be cleared, so one below the frames seen so far is dead.
        let floor = self.start()?;
        if self.frames.layouts.follows_entries {
            return self.follow_entries(floor);
        }
        let mut is_walked = floor.is_none();
        while self.activation != 0 {
            if !core::mem::take(&mut is_walked) {
                self.start_from_anchor(floor.unwrap_or(0))?;
            }
            let previous = self.read(fields.previous)?;
            if previous != 0 && previous <= self.activation {
                return Err(UnwindError::Other(format!(
                    "{previous:#x} is not an older activation"
                ))
                .into());
            }
            self.activation = previous;
        }
        Ok(())
    }

    fn follow_entries(&mut self, floor: Option<u64>) -> Result<(), Halt> {
        if let (Some(floor), None) = (floor, self.entry) {
            self.start_from_anchor(floor)?;
        }
        let mut lowest = 0;
        while let Some(entry) = self.entry.filter(|entry| entry.address > lowest) {
            lowest = entry.address;
            self.start_from_anchor(lowest)?;
        }
        Ok(())
    }

    /// Past an entry frame, a field is what that frame saved. One that is nowhere reads as zero.
    pub(super) fn read(&self, field: Option<Field>) -> Result<u64, UnwindError> {
        if let Some(entry) = self.entry.filter(|_| self.frames.layouts.follows_entries) {
            let saved = entry.layout.saved_fields.iter().find(|saved| Some(saved.0) == field);
            return saved.map_or(Ok(0), |saved| self.frames.slot(&entry, saved.1));
        }
        let address = match field {
            Some(Field::Runtime(offset)) => self.runtime.wrapping_add(offset),
            Some(Field::Activation(offset)) if self.activation != 0 => {
                self.activation.wrapping_add(offset)
            }
            _ => return Ok(0),
        };
        self.frames.sample.memory.word(address)
    }

    pub(super) fn entry(&self, pc: CodeAddress) -> Option<&'a CodeEntry> {
        self.frames.sample.code_table.find(pc.for_lookup())
    }

    /// The entry for `pc` and the position in it, seeing through an inline cache to its owner.
    pub(super) fn owner(&self, pc: CodeAddress) -> Option<(&'a CodeEntry, CodeAddress)> {
        let entry = self.entry(pc)?;
        let CodeKind::InlineCache { rejoin } = entry.code else { return Some((entry, pc)) };
        let rejoin = CodeAddress::Return(rejoin);
        Some((self.entry(rejoin)?, rejoin))
    }

    /// Walks to the end of the activation, and gives the address of its oldest frame. The first
    /// frame is reported only if there is a `clue` to it.
    pub(super) fn walk(
        &mut self,
        mut frame: Cursor<'a>,
        mut clue: Option<Clue>,
    ) -> Result<u64, Halt> {
        let (mut oldest, end) = (0, self.read(self.frames.layouts.fields.end)?);
        while frame.layout.role != FrameRole::Entry {
            oldest = frame.address;
            let is_script = frame.layout.role == FrameRole::Script;
            let is_named = is_script || frame.layout.named_by.is_some();
            if let Some(clue) = clue.filter(|_| is_named && (end == 0 || frame.address < end)) {
                self.name(&frame, clue)?;
            }
            (frame, clue) = (self.frames.caller(&frame)?, Some(Clue::Callee));
            if is_script && frame.layout.role == FrameRole::Entry {
                self.found.resume_points.extend(self.resume_point(&frame));
            }
        }
        self.entry = Some(frame);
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

    /// The code address in the slot that names a frame, unless the thread is running that very code.
    /// A walk that finds no code there knows that it is lost.
    fn position(&self, frame: &Cursor<'a>) -> Result<Option<CodeAddress>, Halt> {
        let Some(slot) = frame.layout.named_by else { return Ok(None) };
        let site = CodeAddress::Interrupted(self.frames.slot(frame, slot)?);
        let code = &self.entry(site).ok_or(Halt::GaveUp)?.range;
        Ok((!matches!(frame.pc, CodeAddress::Interrupted(pc) if code.contains(&pc)))
            .then_some(site))
    }

    /// Reports the scripts that a physical frame runs, innermost first.
    pub(super) fn name(&mut self, frame: &Cursor<'a>, clue: Clue) -> Result<(), Halt> {
        let (pc, clue) = self.position(frame)?.map_or((frame.pc, clue), |site| (site, Clue::Slot));
        let Some((entry, pc)) = self.owner(pc) else {
            return match self.missing_entry {
                MissingEntry::Skip => Ok(()),
                MissingEntry::Crash => {
                    Err(UnwindError::Crashed(format!("{}", not_in_table(pc))).into())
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

    pub(super) fn push(&mut self, frame: ScriptFrame, host: &Cursor<'a>, clue: Clue) {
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
