//! Steps from one JIT frame to its caller.

use alloc::format;

use super::{FrameLayout, Layouts, Link};
use crate::{CodeAddress, FrameState, KindId, Process, Sample, ScriptId, UnwindError};

/// The low bits of a callee token say how the script was called.
const TOKEN_TAG: u64 = 3;

/// A frame on the stack.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub layout: &'a FrameLayout,
    pub address: u64,
    pub pc: CodeAddress,
    /// What the frame register holds, in a frame that is found by its size.
    pub fp: Option<u64>,
}

/// Reads the frames of one sample.
#[derive(Clone, Copy)]
pub(super) struct Frames<'a> {
    pub layouts: &'a Layouts,
    pub process: &'a Process,
    pub sample: &'a Sample<'a>,
}

impl<'a> Cursor<'a> {
    pub fn new(layout: &'a FrameLayout, address: u64, pc: CodeAddress) -> Self {
        Self { layout, address, pc, fp: None }
    }
}

impl<'a> Frames<'a> {
    /// Layouts are matched by name, since they may be older than the process's kinds.
    pub fn layout(&self, kind: KindId) -> Result<&'a FrameLayout, UnwindError> {
        let name = self.process.kinds.get(usize::from(kind.0)).map_or("?", |name| name);
        self.find(|layout| layout.name == name).ok_or_else(|| lacks("a layout", name))
    }

    pub fn kind(&self, layout: &FrameLayout) -> Option<KindId> {
        (0..).zip(&self.process.kinds).find(|(_, name)| **name == layout.name).map(|k| KindId(k.0))
    }

    pub fn find(&self, fits: impl Fn(&FrameLayout) -> bool) -> Option<&'a FrameLayout> {
        self.layouts.frames.iter().find(|layout| fits(layout))
    }

    pub fn slot(&self, frame: &Cursor<'_>, offset: i64) -> Result<u64, UnwindError> {
        self.sample.memory.word(frame.address.wrapping_add_signed(offset))
    }

    pub fn return_to(&self, address: u64) -> CodeAddress {
        CodeAddress::Return(address & !self.process.signature_mask)
    }

    /// The script that a frame's callee token names.
    pub fn script(&self, frame: &Cursor<'_>) -> Result<ScriptId, UnwindError> {
        let token =
            frame.layout.callee_token.ok_or_else(|| lacks("a token", &frame.layout.name))?;
        Ok(ScriptId(self.slot(frame, token)? & !TOKEN_TAG))
    }

    /// The frame whose frame pointer is `fp`.
    pub fn at_frame_pointer(
        &self,
        layout: &'a FrameLayout,
        fp: u64,
        pc: CodeAddress,
    ) -> Cursor<'a> {
        let address = fp.wrapping_add_signed(layout.frame_pointer.unwrap_or(0).wrapping_neg());
        Cursor::new(layout, address, pc)
    }

    /// The frame whose registers these are. Only the one that its kind is found by need be known.
    pub fn at_registers(
        &self,
        layout: &'a FrameLayout,
        sp: Option<u64>,
        fp: Option<u64>,
        pc: CodeAddress,
    ) -> Result<Cursor<'a>, UnwindError> {
        let unknown = |what| {
            UnwindError::Other(format!(
                "a frame of kind `{}` is found by its {what}, which is not known",
                layout.name
            ))
        };
        if !layout.sized {
            return Ok(self.at_frame_pointer(
                layout,
                fp.ok_or_else(|| unknown("frame pointer"))?,
                pc,
            ));
        }
        let size = self.sample.code_table.find(pc.for_lookup()).and_then(|entry| entry.size);
        let size = size.ok_or_else(|| unknown("size"))?.bytes;
        let top = sp.ok_or_else(|| unknown("stack pointer"))?.wrapping_add(size.into());
        Ok(Cursor {
            fp,
            ..Cursor::new(layout, top.wrapping_add_signed(layout.top.wrapping_neg()), pc)
        })
    }

    /// The caller of `frame`. A descriptor gives its kind; without one, the code table does.
    pub fn caller(&self, frame: &Cursor<'a>) -> Result<Cursor<'a>, UnwindError> {
        let (own, format) = (frame.layout, self.layouts.descriptor);
        let pc = self.return_to(self.slot(frame, own.return_address)?);
        let descriptor = own.descriptor.map(|offset| self.slot(frame, offset)).transpose()?;
        let field = |bits: Option<super::Bits>| Some(bits?.extract(descriptor?));

        let layout = match field(format.r#type) {
            Some(code) => self.find(|layout| layout.type_code == Some(code)).ok_or_else(|| {
                UnwindError::Other(format!("a descriptor gives the unknown frame type {code}"))
            })?,
            None => self.layout_of_code(pc)?,
        };
        let caller = match own.link {
            _ if layout.sized || own.sized => {
                let saved =
                    |offset: Option<i64>| offset.map(|offset| self.slot(frame, offset)).transpose();
                let sp =
                    saved(own.caller_sp)?.unwrap_or(frame.address.wrapping_add_signed(own.top));
                self.at_registers(layout, Some(sp), saved(own.saved_fp)?.or(frame.fp), pc)?
            }
            Link::SavedFp => {
                let saved =
                    own.saved_fp.ok_or_else(|| lacks("a saved frame pointer", &own.name))?;
                self.at_frame_pointer(layout, self.slot(frame, saved)?, pc)
            }
            Link::Descriptor => {
                let size = field(format.size).ok_or_else(|| lacks("a size", &own.name))?;
                let header = field(format.header_words).map_or(own.header_size, |n| n << 3);
                Cursor::new(layout, frame.address.wrapping_add(header).wrapping_add(size), pc)
            }
        };
        // An entry frame ends the walk, and C++ need not keep the JIT's frame register.
        if caller.address <= frame.address && layout.role != super::FrameRole::Entry {
            return Err(UnwindError::BadFramePointer(caller.address));
        }
        Ok(caller)
    }

    /// The caller of the interrupted code, when the frame pointer is still, or again, the caller's.
    pub fn caller_of_partial(&self, state: FrameState) -> Result<Cursor<'a>, UnwindError> {
        let sample = self.sample;
        let pc = self.return_to(match (state, self.process.arch.link_register()) {
            (FrameState::OnStack(above), _) => {
                sample.memory.word(sample.sp.wrapping_add(above.into()))
            }
            (FrameState::InLinkRegister, Some(register)) => sample.register(register),
            (FrameState::InLinkRegister, None) => {
                Err(UnwindError::Other("no link register".into()))
            }
        }?);
        let fp = sample.register(self.layouts.frame_register)?;
        self.at_registers(self.layout_of_code(pc)?, None, Some(fp), pc)
    }

    pub fn layout_of_code(&self, pc: CodeAddress) -> Result<&'a FrameLayout, UnwindError> {
        let entry = self.sample.code_table.find(pc.for_lookup());
        self.layout(entry.ok_or_else(|| not_in_table(pc))?.frame)
    }
}

pub(super) fn not_in_table(pc: CodeAddress) -> UnwindError {
    UnwindError::Other(format!("the code table has no entry for {:#x}", pc.address()))
}

fn lacks(what: &str, kind: &str) -> UnwindError {
    UnwindError::Other(format!("frames of kind `{kind}` lack {what}"))
}
