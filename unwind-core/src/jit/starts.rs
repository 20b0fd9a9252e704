//! Finds the youngest frame, in the first of the engine's ways that applies.

use alloc::format;

use super::{
    FrameLayout, FrameRole, Start,
    activations::{Halt, Walk},
    explain::Clue,
    frames::Cursor,
};
use crate::{CodeAddress, CodeEntry, CodeKind, UnwindError};

/// The bit of an exit frame's address that tells two kinds of exit apart.
const EXIT_TAG: u64 = 1;

impl<'a> Walk<'a> {
    /// If it starts from the registers, it gives the highest address that it came to. The published
    /// activation may then be an older one.
    pub(super) fn start(&mut self) -> Result<Option<u64>, Halt> {
        let (layouts, sample) = (self.frames.layouts, self.frames.sample);
        let has_state = self.activation != 0 || layouts.follows_entries;
        for start in &layouts.starts {
            match start {
                Start::Registers | Start::FramePointer => {
                    let Some(entry) = self.entry(CodeAddress::Interrupted(sample.pc)) else {
                        continue;
                    };
                    let layout = self.frames.layout(entry.frame)?;
                    let floor = match start {
                        Start::Registers => self.start_from_registers(entry, layout)?,
                        _ => self.start_from_frame_pointer(layout)?,
                    };
                    if floor.is_some() {
                        return Ok(floor);
                    }
                }
                Start::LastFrame
                    if has_state
                        && layouts.fields.last_profiling_frame.is_some()
                        && self.read(layouts.fields.exit_frame)? & EXIT_TAG == 0 =>
                {
                    return self.start_from_last_frame().map(|()| None);
                }
                Start::Anchor if has_state && self.start_from_anchor(0)? => break,
                Start::GiveUp if self.frames.process.jit_region.contains(&sample.pc) => {
                    return Err(Halt::GaveUp);
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn start_from_registers(
        &mut self,
        entry: &CodeEntry,
        layout: &'a FrameLayout,
    ) -> Result<Option<u64>, Halt> {
        let (sample, pc) = (self.frames.sample, CodeAddress::Interrupted(self.frames.sample.pc));
        if !layout.fixed_shape && entry.size.is_none_or(|size| sample.pc < size.whole_from) {
            return Ok(None);
        }
        self.end = sample.sp;
        if layout.role == FrameRole::Entry {
            return Ok(Some(sample.sp));
        }
        let (top, clue) = match entry.state_at(sample.pc) {
            None => {
                let fp = sample.register(self.frames.layouts.frame_register)?;
                (self.frames.at_registers(layout, Some(sample.sp), Some(fp), pc)?, Clue::Registers)
            }
            Some(state) => {
                // Compiled code names its script with no help from the frame.
                if let (CodeKind::Script { .. }, None) = (&entry.code, layout.named_by) {
                    self.name(&Cursor::new(layout, sample.sp, pc), Clue::PartialFrame)?;
                }
                (self.frames.caller_of_partial(state)?, Clue::Callee)
            }
        };
        Ok(Some(self.walk(top, Some(clue))?.max(sample.sp)))
    }

    /// Where frames name themselves, the frame pointer will do even in code that never sets it.
    fn start_from_frame_pointer(&mut self, own: &'a FrameLayout) -> Result<Option<u64>, Halt> {
        let named = || {
            self.frames.find(|layout| layout.named_by.is_some() && layout.frame_pointer.is_some())
        };
        let layout = own.frame_pointer.map(|_| own).or_else(named);
        let Some(layout) = layout.filter(|layout| layout.role != FrameRole::Entry) else {
            return Ok(None);
        };
        let sample = self.frames.sample;
        let fp = sample.register(self.frames.layouts.frame_register)?;
        self.end = sample.sp;
        let top = self.frames.at_frame_pointer(layout, fp, CodeAddress::Interrupted(sample.pc));
        Ok(Some(self.walk(top, Some(Clue::Registers))?.max(sample.sp)))
    }

    /// Walks from the anchor, if one is stored and it lies no lower than `floor`.
    pub(super) fn start_from_anchor(&mut self, floor: u64) -> Result<bool, Halt> {
        let fields = self.frames.layouts.fields;
        let address = self.read(fields.anchor_sp.or(fields.anchor_fp).or(fields.exit_frame))?;
        if address == 0 || address < floor {
            return Ok(false);
        }
        self.end = address & !EXIT_TAG;
        if fields.anchor_pc.is_some() {
            let pc = self.frames.return_to(self.read(fields.anchor_pc)?);
            let fp = fields.anchor_fp.map(|field| self.read(Some(field))).transpose()?;
            let sp = fields.anchor_sp.map(|_| address);
            let frame = self.frames.at_registers(self.frames.layout_of_code(pc)?, sp, fp, pc)?;
            self.walk(frame, Some(Clue::Anchor))?;
        } else {
            let layout = self.frames.find(|layout| layout.exit_tag == Some(address & EXIT_TAG));
            let layout = layout
                .ok_or_else(|| UnwindError::Other(format!("{address:#x} is no exit frame")))?;
            self.walk(Cursor::new(layout, self.end, CodeAddress::Return(0)), None)?;
        }
        Ok(true)
    }
}
