//! A quicker walk for the usual stack, in which every frame hangs on the stack or frame pointer.
//!
//! It follows those two registers alone, by rules that a full walk has already looked up. It never
//! fails: at anything unusual it gives up, and the full walk starts afresh and decides.

use alloc::{vec, vec::Vec};

use super::{Base, Rule, Value, cache::Cache};
use crate::{Answer, Arch, CodeAddress, Frame, Method, Sample, StackWords, UnwindError};

/// A rule, cut down to what finds the next frame. Offsets count from the CFA.
#[derive(Clone, Copy)]
pub(super) struct Hop {
    cfa_offset: i32,
    from_frame_pointer: bool,
    return_address: ReturnAddress,
    /// Zero if it is not saved.
    saved_frame_pointer: i32,
    /// The bits of the return address that are not a signature.
    address_mask: u64,
    method: Method,
}

#[derive(Clone, Copy)]
enum ReturnAddress {
    Slot(i32),
    LinkRegister,
    Root,
}

impl Hop {
    /// `None` unless the rule is of the usual kind.
    pub fn new(at: CodeAddress, rule: &Rule, arch: Arch, signature_mask: u64) -> Option<Self> {
        let slot = |value: &Value| match value {
            Value::At(Base::Cfa, offset) => i32::try_from(*offset).ok(),
            _ => None,
        };
        let Value::Is(Base::Register(base), cfa_offset) = rule.cfa else { return None };
        let (sp, fp) = (arch.stack_pointer(), arch.frame_pointer());
        let is_unusual = rule.interrupted || rule.sign_state.is_some();
        if is_unusual || ![sp, fp].contains(&base) || rule.overwritten_by_call == Some(fp) {
            return None;
        }
        let mut saved_frame_pointer = 0;
        for (register, value) in &rule.registers {
            if *register == fp {
                saved_frame_pointer = slot(value).filter(|&offset| offset != 0)?;
            } else if *register == sp {
                return None;
            }
        }
        let return_address = match &rule.return_address {
            Value::Undefined => ReturnAddress::Root,
            // Only the interrupted frame has the thread's own link register.
            Value::Is(Base::Register(register), 0)
                if arch.link_register() == Some(*register)
                    && matches!(at, CodeAddress::Interrupted(_)) =>
            {
                ReturnAddress::LinkRegister
            }
            other => ReturnAddress::Slot(slot(other)?),
        };
        Some(Self {
            cfa_offset: cfa_offset.try_into().ok()?,
            from_frame_pointer: base == fp,
            return_address,
            saved_frame_pointer,
            address_mask: if rule.signed { !signature_mask } else { !0 },
            method: rule.method,
        })
    }
}

/// The hop of the return address that was last found at each place on the stack.
///
/// Each return address is still read. But the next hop is fetched by the frame's place, so it need
/// not wait for that read, nor for a hash of it.
#[derive(Default)]
pub(super) struct Shortcut(Vec<(u64, Hop)>);

pub(super) type Rules = Cache<(Rule, Option<Hop>)>;

const PLACES: usize = 256;

impl Shortcut {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Pushes the callers of the interrupted frame as far as the root, or gives up part of the way.
    #[inline(always)]
    pub fn walk(
        &mut self,
        rules: &mut Rules,
        sample: &Sample<'_>,
        arch: Arch,
        answer: &mut Answer,
    ) -> Option<()> {
        let (at, stack) = (CodeAddress::Interrupted(sample.pc), sample.memory.stack_words());
        let hop = rules.rule(at, || Err(UnwindError::NoTable(sample.pc))).ok()?.1.as_ref()?;
        let mut walk = Walk { sample, arch, stack, sp: sample.sp, frame_pointer_slot: 0 };
        let pc = match hop.return_address {
            ReturnAddress::LinkRegister => {
                walk.rise(hop)?;
                sample.registers.get(arch.link_register()?)? & hop.address_mask
            }
            _ => walk.step(hop)?,
        };
        if self.0.is_empty() {
            self.0 = vec![(0, *hop); PLACES];
        }
        // From here on sp only rises.
        (pc == 0 || walk.sp >= sample.stack.start).then_some(())?;
        let method = hop.method;
        walk.finish((pc, method), (self.0.first_chunk_mut()?, rules), answer)
    }
}

struct Walk<'s, 'a> {
    sample: &'s Sample<'a>,
    arch: Arch,
    stack: StackWords<'s>,
    sp: u64,
    /// Zero while it is still in its register.
    frame_pointer_slot: u64,
}

impl Walk<'_, '_> {
    /// `pc` is the return address that `method` has just found.
    #[inline(never)]
    fn finish(
        mut self,
        (mut pc, mut method): (u64, Method),
        (places, rules): (&mut [(u64, Hop); PLACES], &Rules),
        answer: &mut Answer,
    ) -> Option<()> {
        let end = self.sample.stack.end;
        while pc != 0 {
            (self.sp <= end).then_some(())?;
            answer.push(Frame::code(CodeAddress::Return(pc), self.sp, method)).ok()?;
            let place = &mut places[(self.sp / 8) as usize % PLACES];
            if place.0 != pc {
                learn(place, pc, rules)?;
            }
            (pc, method) = (self.step(&place.1)?, place.1.method);
        }
        Some(())
    }

    /// Goes to the caller and gives its return address, or zero at the root.
    #[inline(always)]
    fn step(&mut self, hop: &Hop) -> Option<u64> {
        let (ReturnAddress::Slot(offset), callee) = (hop.return_address, self.sp) else {
            return Some(0);
        };
        self.rise(hop)?;
        // A stack pointer that only rises cannot go round in a circle.
        (self.sp > callee).then_some(())?;
        Some(self.word(self.sp.wrapping_add_signed(offset.into()))? & hop.address_mask)
    }

    #[inline(always)]
    fn rise(&mut self, hop: &Hop) -> Option<()> {
        if hop.from_frame_pointer {
            self.sp = match self.frame_pointer_slot {
                0 => frame_pointer(self.sample, self.arch)?,
                slot => self.word(slot)?,
            };
        }
        self.sp = self.sp.wrapping_add_signed(hop.cfa_offset.into());
        if hop.saved_frame_pointer != 0 {
            self.frame_pointer_slot = self.sp.wrapping_add_signed(hop.saved_frame_pointer.into());
        }
        Some(())
    }

    #[inline(always)]
    fn word(&self, address: u64) -> Option<u64> {
        self.stack.get(address).or_else(|| other_word(self.sample, address))
    }
}

#[cold]
#[inline(never)]
fn learn(place: &mut (u64, Hop), pc: u64, rules: &Rules) -> Option<()> {
    *place = (pc, rules.get(CodeAddress::Return(pc))?.1?);
    Some(())
}

#[cold]
#[inline(never)]
fn frame_pointer(sample: &Sample<'_>, arch: Arch) -> Option<u64> {
    sample.registers.get(arch.frame_pointer())
}

#[cold]
#[inline(never)]
fn other_word(sample: &Sample<'_>, address: u64) -> Option<u64> {
    sample.memory.word(address).ok()
}
