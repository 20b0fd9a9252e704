//! Follows a binary with no unwinder watching, and works out from where its frames return when they
//! really began and ended.

use std::{cell::RefCell, rc::Rc};

use rustc_hash::FxHashMap;

use super::{
    hindsight::{Hindsight, Lesson},
    physical::Frame,
    surgery::Surgeries,
};
use crate::{code::FunctionId, model::report::Doubt};

const MAX_GRAVES: usize = 64;

/// A time at which sp went down, and below which it has stayed since.
#[derive(Clone, Copy)]
pub(super) struct Descent {
    from: u64,
    moment: u64,
    /// When the code that made it first jumped elsewhere.
    left: Option<u64>,
    /// Whether sp was set to a value, and not moved by an amount.
    is_leap: bool,
}

/// What has been done to a frame's return address.
#[derive(Clone, Copy)]
enum Note {
    /// It was popped and not put back. Control left the code that did it at the second moment.
    Popped(u64, Option<u64>),
    /// A return took another address from its place.
    Redirected(u64),
}

/// Frames that were given up for abandoned.
#[derive(Clone)]
struct Grave {
    /// The address of the instruction that moved sp past them.
    by: u64,
    frames: Vec<Frame>,
}

/// What a return that no frame foretold comes to.
pub(super) enum Stray {
    /// This many frames are still live.
    Keeps(usize),
    /// A frame was not abandoned after all, so the run has to be followed again.
    Restart,
}

#[derive(Clone)]
pub(super) struct Learner {
    learnt: Rc<RefCell<Hindsight>>,
    key: u64,
    /// Of the running stack, the oldest first.
    pub(super) descents: Vec<Descent>,
    /// The word that was last popped, and the descent that had put it there before a jump.
    lifted: Option<(u64, Descent)>,
    /// The link register, sp and the moment at jumps that may be calls, the outermost first.
    links: Vec<((u64, u64), u64)>,
    notes: FxHashMap<u64, Note>,
    surgeries: Surgeries,
    graves: Vec<Grave>,
    /// When each function first moved sp by an amount that varies.
    first_moves: FxHashMap<FunctionId, u64>,
    /// When control last came somewhere that no call or foretold return led to.
    upset: u64,
}

impl Learner {
    pub(super) fn new(learnt: &Rc<RefCell<Hindsight>>, key: u64) -> Self {
        let (descents, lifted, links, notes, surgeries, graves) = Default::default();
        Self {
            learnt: learnt.clone(),
            key,
            descents,
            lifted,
            links,
            notes,
            surgeries,
            graves,
            first_moves: FxHashMap::default(),
            upset: 0,
        }
    }

    fn teach(&self, moment: u64, lesson: Lesson) {
        self.learnt.borrow_mut().lessons.entry(self.key).or_default().push((moment, lesson));
    }

    fn doubt(&self, from: u64, until: u64, reason: Doubt) {
        self.teach(from, Lesson::Doubt(until, reason));
    }

    /// The instruction at `pc` switches stacks, so the run has to be followed again.
    pub(super) fn switches(&self, pc: u64) {
        self.learnt.borrow_mut().switchers.insert(pc);
    }

    /// The instruction at `by` has returned to `to` with these sets of registers changed. The first
    /// is a matter of its convention, and so holds for all of its callers.
    pub(super) fn excuse(&self, (by, to): (u64, u64), by_convention: u64, this_time: u64) {
        let mut learnt = self.learnt.borrow_mut();
        let (registers, callers) = learnt.returns.entry(by).or_default();
        *registers |= by_convention;
        callers.insert(to);
        if this_time != 0 {
            *learnt.unowed.entry(to).or_default() |= this_time;
        }
    }

    /// `function` has moved sp by an amount that its code does not state.
    pub(super) fn sp_varied(&mut self, function: FunctionId, now: u64) {
        self.first_moves.entry(function).or_insert(now);
    }

    /// If it has done that, it is how the program switches between copied stacks.
    pub(super) fn copies_stacks(&self, function: FunctionId) {
        if let Some(&first) = self.first_moves.get(&function) {
            self.doubt(first, u64::MAX, Doubt::CopiedStacks);
        }
    }

    #[inline]
    pub(super) fn sp_moved(
        &mut self,
        (from, to): (u64, u64),
        now: u64,
        is_leap: bool,
        word: impl Fn(u64) -> Option<u64>,
    ) {
        if to < from {
            // A callee that drops its arguments pops its return address, and pushes it again higher up.
            let moved =
                self.lifted.take().filter(|(value, _)| from - to == 8 && word(to) == Some(*value));
            let (moment, left) = moved.map_or((now, None), |(_, first)| (first.moment, first.left));
            self.descents.push(Descent { from, moment, left, is_leap });
        } else if let Some(top) =
            self.descents.last().filter(|top| to - from == 8 && top.left.is_some() && !is_leap)
        {
            self.lifted = word(from).map(|value| (value, *top));
        }
        while self.descents.pop_if(|descent| descent.from <= to).is_some() {}
    }

    /// The return address of the top frame is no longer on the stack.
    pub(super) fn popped(&mut self, top: &Frame, now: u64) {
        self.notes.entry(top.born).or_insert(Note::Popped(now, None));
    }

    /// If the top frame's return address is off the stack, `is_back` says whether it is on it again.
    #[inline]
    pub(super) fn pushed(&mut self, top: &Frame, is_back: impl FnOnce() -> bool) {
        if matches!(self.notes.get(&top.born), Some(Note::Popped(_, None))) && is_back() {
            self.notes.remove(&top.born);
        }
    }

    /// Control has gone to other code, with no call.
    #[inline]
    pub(super) fn jumped(&mut self, top: Option<&Frame>, now: u64) {
        let born = top.map_or(0, |top| top.born);
        let own = self.descents.iter_mut().rev();
        for descent in own.take_while(|descent| descent.moment > born && descent.left.is_none()) {
            descent.left = Some(now);
        }
        if let Some(Note::Popped(_, left @ None)) = self.notes.get_mut(&born) {
            *left = Some(now);
        }
    }

    /// There has been a jump with this link register and this sp.
    pub(super) fn linked(&mut self, link: (u64, u64), now: u64) {
        while self.links.pop_if(|(other, _)| other.1 <= link.1 && *other != link).is_some() {}
        if self.links.last().is_none_or(|last| last.0 != link) {
            self.links.push((link, now));
        }
    }

    /// Whether a return to the address of `top`, with sp below its caller's, is that of a frame that
    /// was built above it. A helper that moves its own return address down has jumped nowhere since.
    /// One that moves sp down and ends in a tail call has not written the link register, which was
    /// last done at `relinked`.
    pub(super) fn is_twin(&self, top: &Frame, sp: u64, has_slot: bool, relinked: u64) -> bool {
        let is_linked = |&(link, made): &_| link == (top.return_address, sp) && made > top.born;
        if has_slot {
            self.upset >= top.born && self.descents.last().is_some_and(|slot| slot.left.is_some())
        } else {
            relinked > top.born && self.links.iter().any(is_linked)
        }
    }

    /// The first of `frames` has returned, and left sp at `sp`. Any others are over too.
    #[inline]
    pub(super) fn returned(&mut self, frames: &[Frame], sp: u64, now: u64, was_abandoning: bool) {
        self.notes.remove(&frames[0].born);
        for frame in &frames[1..] {
            if !self.never_returned(frame, now) && !was_abandoning && !frame.local {
                self.doubt(frame.born, now, Doubt::UnknownCaller);
            }
        }
        self.surgeries.returned(sp);
    }

    /// Says when a frame that is over really ended, if anything was done to it.
    fn never_returned(&mut self, frame: &Frame, now: u64) -> bool {
        self.notes.remove(&frame.born).inspect(|note| self.settle(frame.born, *note, now)).is_some()
    }

    fn settle(&self, born: u64, note: Note, now: u64) {
        let (from, end, until) = match note {
            Note::Popped(popped, left) => (popped, left.unwrap_or(now), left.unwrap_or(now)),
            Note::Redirected(moment) => (moment, moment, moment + 1),
        };
        self.doubt(from, until, Doubt::Rebuilding);
        self.teach(end, Lesson::End(born));
    }

    /// Control has landed `depth` calls from the root, and `frames` are abandoned. sp has been as
    /// high as `peak`, and if it is lower now the stack has grown by hand.
    pub(super) fn landed(
        &mut self,
        frames: &[Frame],
        depth: usize,
        (sp, peak): (u64, u64),
        (by, now): (u64, u64),
    ) {
        for frame in frames {
            self.never_returned(frame, now);
        }
        if let Some(since) = self.surgeries.landed(depth, peak, now) {
            self.doubt(since, now, Doubt::UnknownCaller);
        }
        if sp < peak {
            self.surgeries.begin(now, peak, depth, frames);
        }
        if self.graves.len() == MAX_GRAVES {
            self.graves.remove(0);
        }
        self.graves.push(Grave { by, frames: frames.to_vec() });
        self.upset = now;
    }

    /// There has been an indirect jump or a stray return. Gives a frame that has been put back.
    pub(super) fn moved_on(
        &mut self,
        frames: &[Frame],
        (sp, now): (u64, u64),
        code_at: impl Fn(u64) -> Option<u64>,
    ) -> Option<Frame> {
        let (building, restored) = self.surgeries.finish(frames, (sp, now), code_at)?;
        self.doubt(building.start, building.end, Doubt::Rebuilding);
        restored.map(|frame| Frame::new(frame.return_address, frame.caller_sp))
    }

    /// A frame that no call made is live from now on.
    pub(super) fn begin(&self, frame: &Frame, now: u64) {
        self.teach(
            now,
            Lesson::Begin {
                below_top: frame.caller_sp.wrapping_neg(),
                return_address: frame.return_address,
            },
        );
    }

    /// A return has gone to `address`, and left sp at `sp`. `frames` are all that are live, and the
    /// running stack's start at `base`. `has_slot` is whether it took the address from the stack.
    pub(super) fn stray(
        &mut self,
        (frames, base): (&[Frame], usize),
        (address, sp): (u64, u64),
        now: u64,
        has_slot: bool,
    ) -> Stray {
        if let Some(by) = self.revived(address, sp) {
            self.switches(by);
            return Stray::Restart;
        }
        self.upset = now;
        self.jumped(frames.last(), now);
        self.surgeries.returned(sp);
        let slot = self.descents.last().copied().filter(|_| has_slot);
        let (own, born) = (&frames[base..], frames.last().map_or(0, |top| top.born));
        while self.links.pop_if(|(link, _)| link.1 < sp).is_some() {}
        if let Some((_, made)) =
            self.links.pop_if(|last| last.0 == (address, sp)).filter(|last| last.1 > born)
        {
            self.begin(&Frame::new(address, sp), made);
            return Stray::Keeps(frames.len());
        }
        let is_intact =
            |top: &&Frame| top.caller_sp == sp && slot.is_none_or(|slot| slot.moment <= top.born);
        if let Some(top) = own.last().filter(is_intact) {
            self.teach(now, Lesson::Jump);
            self.learnt.borrow_mut().redirects.insert((top.return_address, address));
            // A probe's pad goes on to the true address. Only the newest can be one.
            self.notes.entry(top.born).or_insert(Note::Redirected(now));
            let is_dead =
                |frame: &&Frame| frame.caller_sp <= sp && self.notes.contains_key(&frame.born);
            let dead = own.iter().rev().skip(1).take_while(is_dead).count();
            let first = frames.len() - dead - usize::from(dead > 0);
            for frame in &frames[first..] {
                self.never_returned(frame, now);
            }
            return Stray::Keeps(first);
        }
        match slot {
            Some(Descent { moment, left: Some(left), .. }) => {
                self.doubt(moment, left, Doubt::Rebuilding);
                if left < now {
                    self.begin(&Frame::new(address, sp), left);
                } else {
                    self.teach(now, Lesson::Jump);
                }
            }
            _ => {
                self.doubt(born, now, Doubt::UnknownCaller);
                self.teach(now, Lesson::Jump);
            }
        }

        // The frames that sp has passed since the top one began have been taken apart.
        let newer =
            self.descents.iter().rev().take_while(|descent| descent.moment > born).last().copied();
        let peak = newer.map_or(sp, |first| first.from.max(sp));
        let is_taken_apart = own.last().is_some_and(|top| top.caller_sp < peak);
        let passed = own.iter().rev().take_while(|frame| is_taken_apart && frame.caller_sp <= peak);
        let first = frames.len() - passed.count();
        for frame in frames[first..].iter().rev() {
            if !self.never_returned(frame, now) {
                self.teach(
                    newer.and_then(|first| first.left).unwrap_or(now),
                    Lesson::End(frame.born),
                );
            }
        }
        if is_taken_apart && sp < peak {
            self.surgeries.begin(now, peak, first, &frames[first..]);
        }
        Stray::Keeps(first)
    }

    /// The instruction that left a frame behind, if sp has since leapt back down to that frame.
    fn revived(&self, address: u64, sp: u64) -> Option<u64> {
        let leap = self.descents.iter().rev().take(16).find(|descent| descent.is_leap)?;
        let is_it = |frame: &Frame| (frame.return_address, frame.caller_sp) == (address, sp);
        let fits = |grave: &&Grave| {
            grave.frames.iter().any(is_it) && grave.frames[0].caller_sp <= leap.from
        };
        self.graves.iter().rev().find(fits).map(|grave| grave.by)
    }
}

impl Drop for Learner {
    /// The thread has ended, with these frames never having returned.
    fn drop(&mut self) {
        self.notes.iter().for_each(|(born, note)| self.settle(*born, *note, u64::MAX));
        if let Some(since) = self.surgeries.ended() {
            self.doubt(since, u64::MAX, Doubt::UnknownCaller);
        }
    }
}
