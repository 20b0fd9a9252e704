//! Instructions in a row, with what sp was at each given its value at both ends.
//!
//! ```text
//! pop rbx       start
//! leave         start + 8     no text tells what this does
//! ret           end - 8
//! ```

use std::{num::NonZeroU16, ops::Range};

use super::Follower;
use crate::{
    code::{Code, Flow, FunctionId, Site, SiteId, decode::UNKNOWN, shift::Shift},
    tracee::{Tracee, unicorn::Machine},
};

/// After these a run ends with the pc past them, or they branch in ways of their own.
const UNRULY: [&str; 12] = [
    "int", "int1", "int3", "hlt", "wfi", "iret", "iretd", "iretq", "retf", "retfq", "lcall",
    UNKNOWN,
];

/// All that most strides need is here, since a look at a site would miss the host's cache.
pub(in crate::code) struct Stride {
    pub(super) first: SiteId,
    /// The function of that instruction, and whether the instruction may need a stand-in.
    pub(super) function: FunctionId,
    pub(super) is_special: bool,
    /// The address after it.
    pub(super) end: u64,
    pub(super) needs_aligned_sp: bool,
    /// The function of its last instruction, if that at most jumps to an address that it states.
    pub(super) ends_plainly_in: Option<FunctionId>,
    last: Step,
    /// The others that may write sp or the link register.
    notable: Box<[Step]>,
    /// What they come to, if their texts tell it all.
    drift: Option<Drift>,
}

/// What a stride's instructions before its last do, when they move sp only by amounts.
#[derive(Clone, Copy)]
pub(crate) struct Drift {
    /// The lowest and the highest values that they give sp, from that at the start.
    pub(crate) lowest: i32,
    pub(crate) highest: i32,
    /// Whether the last to move it is a push. `None` if none does.
    pub(crate) pushes: Option<bool>,
    /// How many instructions of the stride there are up to the last that writes the link register.
    pub(crate) relinks: Option<NonZeroU16>,
}

impl Drift {
    fn of(steps: &[Step], code: &Code) -> Option<Self> {
        let mut drift = Self { lowest: 0, highest: 0, pushes: None, relinks: None };
        for Step { site, index, after, .. } in steps {
            let instruction = &code.sites[*site as usize].instruction;
            if instruction.shift != Shift::NONE {
                (!after.is_from_end && instruction.adjusts_sp).then_some(())?;
                drift.lowest = drift.lowest.min(after.distance);
                drift.highest = drift.highest.max(after.distance);
                drift.pushes = Some(instruction.pushes);
            }
            if instruction.sets_link {
                drift.relinks = NonZeroU16::new((index + 1).try_into().ok()?);
            }
        }
        Some(drift)
    }
}

#[derive(Clone, Copy)]
struct Step {
    site: u32,
    /// How many instructions of the stride come before it.
    index: u32,
    before: Sp,
    after: Sp,
}

/// A value of sp, as a distance from that at one end.
#[derive(Clone, Copy)]
struct Sp {
    is_from_end: bool,
    distance: i32,
}

impl Stride {
    /// The longest from the start of `range` that needs no look at the machine on the way. `None` if
    /// that code has to run an instruction at a time.
    #[cold]
    pub(super) fn scan(range: Range<u64>, code: &mut Code, machine: &Machine) -> Option<Self> {
        let is_fixed = |address| machine.mapping(address).is_some_and(|it| !it.is_mutable);
        if range.is_empty() || !is_fixed(range.start) || !is_fixed(range.end - 1) {
            return None;
        }
        let (mut steps, mut end, mut flow) = (Vec::new(), range.start, Flow::Next);
        let (mut has_leapt, mut needs_aligned_sp) = (false, false);
        for (pc, instruction) in code.instructions(range.clone(), machine) {
            let shift = instruction.shift;
            let needs_look = instruction.special.is_some()
                || has_leapt && (shift == Shift::Unknown || instruction.needs_aligned_sp);
            if needs_look && !steps.is_empty() {
                break;
            } else if code.is_watched(pc)
                || flow != Flow::Next
                || UNRULY.contains(&instruction.operation())
            {
                return None;
            }
            has_leapt |= shift == Shift::Unknown;
            needs_aligned_sp |= instruction.needs_aligned_sp;
            (end, flow) = (pc + u64::from(instruction.length), instruction.flow);
            steps.push((pc, shift, instruction.sets_link));
        }
        let first = code.arrive(range.start, machine);
        let (last, notable) = Self::measure(&steps, code, machine).filter(|_| end <= range.end)?;
        let (function, is_special) =
            (code.sites[first].function, code.sites[first].instruction.special.is_some());
        let Site { instruction, function: own, .. } = &code.sites[last.site as usize];
        let is_plain = matches!(flow, Flow::Next | Flow::Jump)
            && instruction.shift == Shift::NONE
            && !instruction.sets_link;
        let (ends_plainly_in, drift) = (is_plain.then_some(*own), Drift::of(&notable, code));
        Some(Self {
            first,
            function,
            is_special,
            end,
            needs_aligned_sp,
            ends_plainly_in,
            last,
            notable,
            drift,
        })
    }

    fn measure(
        all: &[(u64, Shift, bool)],
        code: &mut Code,
        machine: &Machine,
    ) -> Option<(Step, Box<[Step]>)> {
        let (mut steps, mut before) = (Vec::new(), Sp { is_from_end: false, distance: 0 });
        for (index, &(pc, shift, sets_link)) in all.iter().enumerate() {
            let after = match shift {
                Shift::By(amount) => {
                    Sp { distance: before.distance.checked_add(amount)?, ..before }
                }
                Shift::Unknown => {
                    let distance =
                        all[index + 1..].iter().try_fold(0_i32, |sum, step| match step.1 {
                            Shift::By(amount) => sum.checked_sub(amount),
                            Shift::Unknown => None,
                        })?;
                    Sp { is_from_end: true, distance }
                }
            };
            if shift != Shift::NONE || sets_link || index + 1 == all.len() {
                let site = code.arrive(pc, machine) as u32;
                steps.push(Step { site, index: index as u32, before, after });
            }
            before = after;
        }
        Some((steps.pop()?, steps.into()))
    }

    /// Its last instruction.
    #[inline(always)]
    pub(super) fn last(&self) -> SiteId {
        self.last.site as usize
    }

    /// How many instructions come after its first.
    #[inline(always)]
    pub(super) fn rest(&self) -> u64 {
        self.last.index.into()
    }

    /// sp at its end, if that follows from sp at its start.
    #[inline(always)]
    pub(super) fn sp_after(&self, start: u64) -> Option<u64> {
        let Sp { is_from_end, distance } = self.last.after;
        (!is_from_end).then(|| start.wrapping_add_signed(distance.into()))
    }

    /// The same stride as far as `pc`, where the machine has faulted. sp at its end is sp there.
    #[cold]
    pub(super) fn until(&self, pc: u64, code: &mut Code, machine: &Machine) -> Option<Self> {
        let start = Some(code.sites[self.first].pc).filter(|&it| (it..self.end).contains(&pc))?;
        let instructions = code.instructions(start..pc + 1, machine);
        let shift = |at, own| if at == pc { Shift::NONE } else { own };
        let steps: Vec<_> =
            instructions.map(|(at, it)| (at, shift(at, it.shift), it.sets_link)).collect();
        let (last, notable) = Self::measure(&steps, code, machine)?;
        Some(Self { last, notable, drift: None, ..*self })
    }

    /// Tells `follower`, which has heard of its first instruction, of the others.
    #[inline(always)]
    pub(super) fn tell<F: Follower>(
        &self,
        follower: &mut F,
        (machine, code): (&Machine, &Code),
        ends: [u64; 2],
    ) -> Result<(), F::Error> {
        let value =
            |sp: Sp| ends[usize::from(sp.is_from_end)].wrapping_add_signed(sp.distance.into());
        let mut told = 0;
        let is_summed =
            self.notable.is_empty() || self.drift.is_some_and(|it| follower.drifts(it, ends[0]));
        for step in if is_summed { &[][..] } else { &self.notable } {
            follower.skip((step.index - told).into(), step.site as usize, value(step.before));
            follower.arrive(machine, code, step.site as usize, value(step.after))?;
            told = step.index + 1;
        }
        follower.skip((self.last.index - told).into(), self.last(), value(self.last.before));
        Ok(())
    }
}
