//! A quicker walk for the usual stack, in which every frame hangs on the stack or frame pointer.
//!
//! It follows those two registers alone, by rules that a full walk has already looked up. It never
//! fails: at anything unusual it gives up, and the full walk starts afresh and decides.

use super::{Base, Rule, Value, cache::Cache};
use crate::{Answer, Arch, CodeAddress, Frame, Method, Sample, UnwindError};

/// A rule, cut down to what finds the next frame. Offsets count from the CFA.
#[derive(Clone, Copy)]
pub(super) struct Hop {
    cfa_offset: i32,
    from_frame_pointer: bool,
    return_address: ReturnAddress,
    saved_frame_pointer: Option<i32>,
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
        let mut saved_frame_pointer = None;
        for (register, value) in &rule.registers {
            if *register == fp {
                saved_frame_pointer = Some(slot(value)?);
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

/// Pushes the callers of the interrupted frame as far as the root, or gives up part of the way.
#[inline]
pub(super) fn walk(
    rules: &mut Cache<(Rule, Option<Hop>)>,
    sample: &Sample<'_>,
    arch: Arch,
    answer: &mut Answer,
) -> Option<()> {
    let word = sample.word_reader();
    let (mut at, mut sp) = (CodeAddress::Interrupted(sample.pc), sample.sp);
    let mut frame_pointer_slot = None;
    loop {
        let hop = rules.rule(at, || Err(UnwindError::NoTable(at.address()))).ok()?.1.as_ref()?;
        let base = match (hop.from_frame_pointer, frame_pointer_slot) {
            (false, _) => sp,
            (true, Some(slot)) => word(slot).ok()?,
            (true, None) => sample.registers.get(arch.frame_pointer())?,
        };
        let cfa = base.wrapping_add_signed(hop.cfa_offset.into());
        let in_frame = |offset: i32| cfa.wrapping_add_signed(offset.into());
        let pc = hop.address_mask
            & match hop.return_address {
                // A stack pointer that only rises cannot go round in a circle.
                ReturnAddress::Slot(offset) if cfa > sp => word(in_frame(offset)).ok()?,
                ReturnAddress::Slot(_) => return None,
                ReturnAddress::LinkRegister => sample.registers.get(arch.link_register()?)?,
                ReturnAddress::Root => return Some(()),
            };
        if pc == 0 {
            return Some(());
        }
        if cfa < sample.stack.start || cfa > sample.stack.end {
            return None;
        }
        frame_pointer_slot = hop.saved_frame_pointer.map(in_frame).or(frame_pointer_slot);
        (at, sp) = (CodeAddress::Return(pc), cfa);
        answer.push(Frame::code(at, sp, hop.method)).ok()?;
    }
}
