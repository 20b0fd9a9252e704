//! The stacks that one thread runs on.
//!
//! The frames of the running stack lie on top of those of the stack that it was switched to from,
//! which are its tail. A switch to a stack in the tail parks those above it.

use std::{collections::BTreeMap, ops::Range};

use super::{
    Context, Position, Scene, Transit,
    error::Error,
    learner::Descent,
    physical::{Frame, Frames},
    transfer::{link_address, return_slot},
};
use crate::tracee::Tracee;

/// The size of a second stack is not known. A leap of sp this far down is taken to leave it, which
/// does no harm if it is an `alloca`.
const REACH: u64 = 512;
/// What a second stack is taken to hold above the highest sp, and below the present one.
const HEAD_ROOM: u64 = 256;
const FOOT_ROOM: u64 = 1152;
/// The most that are remembered. A coroutine that is never resumed leaves no sign of that.
const MAX_PARKED: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Thread,
    Switched,
    Signal,
}

#[derive(Clone)]
struct Stack {
    kind: Kind,
    /// Where sp can be. For a stack that was switched to, it ends at the highest sp so far.
    bounds: Range<u64>,
    /// How many frames are in its tail.
    base: usize,
    /// Where sp was when it last ran.
    sp: u64,
    /// Whether nothing has been called on it yet.
    is_fresh: bool,
    /// Whether it, or a stack in its tail, has frames that were made while nobody watched.
    is_unseen: bool,
    descents: Vec<Descent>,
}

#[derive(Clone)]
pub(super) struct Stacks {
    running: Stack,
    /// From the thread's own stack on.
    tail: Vec<Stack>,
    /// By the end of their bounds.
    parked: BTreeMap<u64, (Stack, Frames)>,
    /// Whether control has returned to the running stack ahead of sp.
    awaits_sp: bool,
}

impl Stack {
    fn new(kind: Kind, bounds: Range<u64>, base: usize) -> Self {
        Self {
            kind,
            sp: bounds.end,
            bounds,
            base,
            is_fresh: kind == Kind::Switched,
            is_unseen: false,
            descents: Vec::new(),
        }
    }

    /// How wide it is, if `sp` can be on it.
    fn fit(&self, sp: u64) -> Option<u64> {
        let start = if self.kind == Kind::Switched {
            self.sp.saturating_sub(REACH)
        } else {
            self.bounds.start
        };
        (start..=self.bounds.end).contains(&sp).then(|| self.bounds.end - start)
    }
}

impl Stacks {
    pub(super) fn new(bounds: Range<u64>) -> Self {
        Self {
            running: Stack::new(Kind::Thread, bounds, 0),
            tail: Vec::new(),
            parked: Default::default(),
            awaits_sp: false,
        }
    }

    /// The thread is on another stack than its own, whose tail is not known.
    pub(super) fn start_on_second(&mut self, bounds: Range<u64>) {
        self.running = Stack { is_fresh: false, ..Stack::new(Kind::Switched, bounds, 0) };
    }

    pub(super) fn began_on_second(&self) -> bool {
        self.tail.first().unwrap_or(&self.running).kind != Kind::Thread
    }

    #[inline]
    pub(super) fn is_unseen(&self) -> bool {
        self.running.is_unseen
    }

    /// How many frames lie beneath the running stack.
    #[inline]
    pub(super) fn base(&self) -> usize {
        self.running.base
    }

    #[inline]
    pub(super) fn is_first(&self) -> bool {
        self.running.kind == Kind::Thread
    }

    pub(super) fn is_switched(&self) -> bool {
        self.running.kind == Kind::Switched
    }

    pub(super) fn first_bounds(&self) -> Range<u64> {
        self.tail.first().unwrap_or(&self.running).bounds.clone()
    }

    pub(super) fn has_base(&self, depth: usize) -> bool {
        self.tail.iter().chain([&self.running]).skip(1).any(|stack| stack.base == depth)
    }

    #[inline]
    pub(super) fn has_parked(&self) -> bool {
        !self.parked.is_empty()
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.running.is_fresh
    }

    /// Whether a move of sp to here needs no second look.
    #[inline]
    pub(super) fn is_plain(&self, sp: u64) -> bool {
        self.is_first()
            && self.parked.is_empty()
            && (self.running.bounds.start..=self.running.bounds.end).contains(&sp)
    }

    #[inline]
    pub(super) fn bounds(&self, sp: u64) -> Range<u64> {
        match self.running.kind {
            Kind::Switched => {
                sp.saturating_sub(FOOT_ROOM)..self.running.bounds.end.saturating_add(HEAD_ROOM)
            }
            _ => self.running.bounds.clone(),
        }
    }

    /// How many outermost frames an answer may leave out. A signal stack's tail is demanded.
    pub(super) fn optional_tail(&self) -> usize {
        let mut all = self.tail.iter().chain([&self.running]).rev();
        all.find(|stack| stack.kind != Kind::Signal).map_or(0, |stack| stack.base)
    }
}

impl Context<'_> {
    /// Looks at a move of sp that may be to another stack. Returns whether it is.
    #[inline(never)]
    pub(super) fn watch_stacks(
        &mut self,
        before: Position,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<bool, Error> {
        let is_switch = self.follow_switch(before, scene)?;
        // A stack that lies inside a frame ends with that frame.
        while !is_switch
            && before.sp < scene.now.sp
            && let Some((&end, _)) = self.stacks.parked.range(before.sp + 1..=scene.now.sp).next()
        {
            self.stacks.parked.remove(&end);
        }
        Ok(is_switch)
    }

    fn follow_switch(
        &mut self,
        before: Position,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<bool, Error> {
        let (sp, from) = (scene.now.sp, &scene.code.sites[before.site]);
        let running = &mut self.stacks.running;
        if std::mem::take(&mut self.stacks.awaits_sp)
            && self.transit.is_some()
            && running.fit(sp).is_some()
        {
            self.transit = None;
            return Ok(true);
        }
        running.sp = before.sp;
        if from.instruction.adjusts_sp && running.kind == Kind::Switched {
            running.bounds.end = running.bounds.end.max(sp);
            running.is_fresh &= self.physical.frames().last().is_none_or(|top| !top.called)
                || self.physical.frames().len() == running.base;
            return Ok(false);
        } else if from.instruction.adjusts_sp && sp < running.bounds.start {
            running.bounds.start = sp;
            return if self.may_overflow { Ok(false) } else { Err(Error::Overflow) };
        }
        // A stack may lie inside a frame of another, so the narrowest that fits is the one.
        let Stacks { running, tail, parked, .. } = &self.stacks;
        let own = running.fit(sp).map(|width| (width, 0));
        if own.is_some() && (from.instruction.adjusts_sp || sp < before.sp) {
            return Ok(false);
        }
        let in_tail = tail.iter().enumerate().filter_map(|(i, s)| Some((s.fit(sp)?, i + 2))).min();
        let near =
            parked.range(sp..).next().and_then(|(end, (stack, _))| Some((stack.fit(sp)?, *end)));
        let best = [own, near.map(|near| (near.0, 1)), in_tail].into_iter().flatten().min();
        let is_switcher = self.hindsight.switchers.contains(&from.pc);
        match best.map(|best| best.1) {
            Some(0) if !(is_switcher && self.passes_frames(sp)) => return Ok(false),
            Some(1) => self.unpark(near.map_or(0, |near| near.1)),
            // In the tail, the frames that are live end at the sp that the stack was left with.
            Some(index @ 2..) if !(is_switcher && self.is_inside_frame(index - 2, sp)) => {
                self.return_to_tail(index - 2)?;
            }
            _ => {
                let mapping =
                    scene.tracee.mapping(sp.wrapping_sub(1)).filter(|found| found.is_mutable);
                let start = mapping.ok_or(Error::SecondStack)?.range.start;
                self.enter(Stack::new(Kind::Switched, start..sp, self.depth()));
            }
        }
        self.transit = Some(Transit { by: before.site, pc: from.pc, peak: sp, is_switch: true });
        Ok(true)
    }

    fn passes_frames(&self, sp: u64) -> bool {
        self.depth_at(sp) < self.depth()
    }

    /// Whether `sp` is beyond the innermost frame of a stack in the tail.
    fn is_inside_frame(&self, index: usize, sp: u64) -> bool {
        let above = self.stacks.tail.get(index + 1).unwrap_or(&self.stacks.running);
        let frames = &self.physical.frames()[self.stacks.tail[index].base..above.base];
        frames.last().is_some_and(|top| top.caller_sp < sp)
    }

    fn enter(&mut self, mut stack: Stack) {
        self.swap_descents(&mut stack);
        stack.is_unseen |= self.stacks.running.is_unseen;
        self.stacks.tail.push(std::mem::replace(&mut self.stacks.running, stack));
    }

    /// Gives the learner's record to the stack that is left, and takes that of the next.
    fn swap_descents(&mut self, next: &mut Stack) {
        if let Some(learner) = &mut self.learner {
            self.stacks.running.descents =
                std::mem::replace(&mut learner.descents, std::mem::take(&mut next.descents));
        }
    }

    fn unpark(&mut self, key: u64) {
        if let Some((stack, frames)) = self.stacks.parked.remove(&key) {
            let base = self.depth();
            self.physical.append(frames);
            self.enter(Stack { base, ..stack });
        }
    }

    /// Parks each stack above the one with this index in the tail.
    pub(super) fn return_to_tail(&mut self, index: usize) -> Result<(), Error> {
        while let Some(mut beneath) = self.stacks.tail.pop() {
            self.swap_descents(&mut beneath);
            let left = std::mem::replace(&mut self.stacks.running, beneath);
            self.logical.pop_above(left.base)?;
            let frames = self.physical.split_off(left.base);
            if left.kind == Kind::Switched {
                self.stacks.parked.insert(left.bounds.end, (left, frames));
            }
            if self.stacks.parked.len() > MAX_PARKED {
                return Err(Error::TooManyStacks(MAX_PARKED));
            } else if self.stacks.tail.len() == index {
                break;
            }
        }
        Ok(())
    }

    /// Follows a return to the last call that was made on a stack in the tail, if it is one. With the
    /// address in a register, sp can go back afterwards.
    pub(super) fn return_across(&mut self, scene: Scene<'_, impl Tracee>) -> Result<bool, Error> {
        let (Stacks { running, tail, .. }, now) = (&self.stacks, scene.now);
        let pc = scene.code.sites[now.site].pc;
        let returns_to = |&index: &usize| {
            let end = tail.get(index + 1).unwrap_or(running).base;
            self.physical.frames()[tail[index].base..end]
                .last()
                .is_some_and(|top| top.return_address == pc)
        };
        let Some(index) = (0..tail.len()).rev().find(returns_to) else { return Ok(false) };
        self.stacks.running.sp = now.sp;
        self.return_to_tail(index)?;
        self.land(self.depth() - 1)?;
        self.transit = Some(Transit { by: now.site, pc, peak: now.sp, is_switch: true });
        self.stacks.awaits_sp = true;
        Ok(true)
    }

    pub(super) fn enter_signal_stack(&mut self, bounds: Range<u64>, interrupted_sp: u64) {
        self.stacks.running.sp = interrupted_sp;
        self.enter(Stack::new(Kind::Signal, bounds, self.depth()));
    }

    /// Leaves every stack whose frames are all above this depth.
    pub(super) fn leave_stacks_above(&mut self, depth: usize) -> Result<(), Error> {
        match self.stacks.tail.iter().rposition(|stack| stack.base <= depth) {
            Some(index) if self.stacks.base() > depth => self.return_to_tail(index),
            _ => Ok(()),
        }
    }

    /// Control has come to code on a new stack. If that looks as it would after a call, then whoever
    /// laid out the stack has given it a caller, which an answer may show or not.
    pub(super) fn assume_caller(&mut self, scene: Scene<'_, impl Tracee>) {
        let (tracee, sp) = (scene.tracee, scene.now.sp);
        let address = link_address(scene).or_else(|| tracee.word(sp).ok().filter(|_| sp % 16 == 8));
        let is_own =
            |address: &u64| self.physical.top().is_none_or(|top| top.return_address != *address);
        let is_code = |address: &u64| scene.code.symbols.find(*address).is_some();
        let is_entry = scene.code.offset(&scene.code.sites[scene.now.site]) == 0;
        self.stacks.running.is_unseen |= self.has_unseen_stacks && !is_entry;
        if let Some(address) = address.filter(is_own).filter(is_code).filter(|_| is_entry) {
            let frame = Frame::new(address, sp + return_slot(scene));
            self.stacks.running.bounds.end = self.stacks.running.bounds.end.max(frame.caller_sp);
            self.push_frame(Frame { is_assumed: true, ..frame }, scene);
        }
    }
}
