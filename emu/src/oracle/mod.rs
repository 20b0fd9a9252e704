//! The true stack, known from watching the program run.
//!
//! The oracle keeps a shadow stack. A call pushes a frame and a return pops it; what calls and
//! returns cannot show, such as an inlined function, the program states in [`Mark`]s. It reads no
//! frame layout, unwind table or frame pointer, and shares no code with any unwinder.
//!
//! # What it promises
//!
//! - The physical stack is the pc and the address at which each unfinished call will return.
//! - It is audited by what happens next. Each frame must end where the shadow stack said, or be
//!   abandoned by a jump into a live ancestor. A scenario's frames must also end with the predicted
//!   stack pointer, its scripts must come and go in the predicted order, and its result must match.
//!   Anything else ends the run with an error: the oracle never resynchronises in silence.
//! - Where there is no single truth it says so. A frame that is being entered, left or moved is
//!   optional, as is that of a call within a function. Between the write to sp that abandons frames
//!   and the landing, no stop is judged.
//! - A binary's frame may return where no call said. The run is then followed to its end with no
//!   unwinder watching, and again with the [`Hindsight`] of where each frame really returned.
//!
//! # What it does not
//!
//! - It checks that marks agree with the prediction, but not that each sits on the best instruction.
//! - A frame that is abandoned, or still live when the process exits, is never audited.
//! - It takes the bounds of functions from the program. Without symbols it cannot tell a local
//!   subroutine from a callee.

mod binary;
mod error;
mod hindsight;
mod learner;
mod logical;
mod marks;
mod midway;
mod physical;
mod reuse;
mod script_audit;
mod self_marks;
mod signals;
mod stacks;
mod strides;
mod surgery;
mod transfer;
mod views;

use std::{cell::RefCell, ops::Range, rc::Rc};

pub(crate) use error::{Error, Violation};
pub(crate) use hindsight::Hindsight;
use hindsight::Lesson;
use learner::Learner;
use logical::LogicalStack;
use physical::PhysicalStack;
pub(crate) use self_marks::SelfMarks;
use stacks::Stacks;
use unwind_core::{Arch, Register, View};
pub use views::{TrueFrame, TrueStack};

use crate::{
    code::{Code, SiteId},
    model::{
        Program,
        program::{Mark, Prediction},
        report::Doubt,
    },
    tracee::Tracee,
};

/// The state before an instruction runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub(crate) site: SiteId,
    pub(crate) sp: u64,
}

/// What the oracle looks at.
pub(crate) struct Scene<'a, T> {
    pub(crate) tracee: &'a T,
    pub(crate) code: &'a Code,
    pub(crate) now: Position,
}

impl<T> Clone for Scene<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Scene<'_, T> {}

/// What every stack of one run is held to, and what is kept of it.
pub(crate) struct Oracle<'p> {
    pub(crate) program: &'p Program,
    pub(crate) views: Vec<View>,
    /// The registers whose values are kept at each call.
    pub(crate) saved: &'static [Register],
    /// The only code that may run with no unfinished call.
    pub(crate) root: Range<u64>,
    /// Whether an answer must go on through the tail of a stack that was switched to.
    pub(crate) whole_stacks: bool,
    pub(crate) pass: Pass,
    pub(crate) hindsight: &'p Hindsight,
}

/// How a run stands to what only its end can show.
#[derive(Clone)]
pub(crate) enum Pass {
    /// It fails with [`Error::NeedsHindsight`] if it turns out to need any.
    Hopeful,
    /// It adds to this, and its true stacks are not to be relied on.
    Learning(Rc<RefCell<Hindsight>>),
    /// It fails in the same way if a return shows that hindsight has fallen short.
    Informed,
}

/// sp has passed live frames or gone to another stack, and control has not followed it yet.
#[derive(Clone, Copy)]
struct Transit {
    /// The instruction that moved it, and its address.
    by: SiteId,
    pc: u64,
    /// The highest that it has been since.
    peak: u64,
    is_switch: bool,
}

/// All that is known of one thread's stacks.
#[derive(Clone)]
pub(crate) struct Context<'p> {
    stacks: Stacks,
    physical: PhysicalStack,
    logical: LogicalStack<'p>,
    views: views::Views,
    previous: Option<Position>,
    /// How many steps the thread has taken.
    moment: u64,
    transit: Option<Transit>,
    /// One that a signal has interrupted, and the depth at which it did.
    held: Option<(usize, Transit)>,
    saved_contexts: Vec<signals::SavedContext>,
    /// Where sp will be once a `ret` has taken the overwritten return address of a local call.
    retpoline_sp: Option<u64>,
    /// Whether the last change to sp was a push, and whether it was to a value from elsewhere.
    has_pushed: bool,
    has_leapt: bool,
    /// When the link register was last written by anything but a call.
    relinked: u64,
    /// The moment and the depth at which control last landed, or returned by surprise.
    upset: Option<(u64, usize)>,
    /// A scenario has one, and is held to the stricter audit.
    prediction: Option<&'p Prediction>,
    root: Range<u64>,
    /// Whether the program has a handler for the fault that an overflow of its stack leads to.
    pub(crate) may_overflow: bool,
    /// Whether the thread has callers beyond the outermost frame, which nobody has watched.
    is_open_ended: bool,
    /// Whether there may be stacks with live frames that nobody has watched.
    pub(crate) has_unseen_stacks: bool,
    whole_stacks: bool,
    is_binary: bool,
    keeps_all_registers: bool,
    is_hopeful: bool,
    learner: Option<Box<Learner>>,
    hindsight: &'p Hindsight,
    has_switchers: bool,
    /// Those that are still to come, and the moment of the first.
    lessons: &'p [(u64, Lesson)],
    due: u64,
    /// The moment before which they say that there is no truth.
    doubt: (u64, Doubt),
    region: Option<Rc<str>>,
}

impl<'p> Oracle<'p> {
    /// The context of a thread that has not run yet. `key` tells it from the others in every pass.
    pub(crate) fn context(&self, key: impl Into<u64>, bounds: Range<u64>) -> Context<'p> {
        let context = Context {
            stacks: Stacks::new(bounds),
            physical: PhysicalStack::new(self.saved),
            logical: LogicalStack::new(self.program),
            views: views::Views::new(&self.views),
            previous: None,
            moment: 0,
            transit: None,
            held: None,
            saved_contexts: Vec::new(),
            retpoline_sp: None,
            has_pushed: false,
            has_leapt: false,
            relinked: 0,
            upset: None,
            prediction: self.program.prediction.as_ref(),
            root: self.root.clone(),
            may_overflow: false,
            is_open_ended: false,
            has_unseen_stacks: false,
            whole_stacks: self.whole_stacks,
            is_binary: self.program.is_binary && self.program.prediction.is_none(),
            keeps_all_registers: self.saved.len() > 1,
            is_hopeful: matches!(self.pass, Pass::Hopeful),
            learner: None,
            hindsight: self.hindsight,
            has_switchers: !self.hindsight.switchers.is_empty(),
            lessons: &[],
            due: 0,
            doubt: (0, Doubt::Rebuilding),
            region: None,
        };
        self.adopt(key.into(), context)
    }

    /// The context of a thread that goes on from `context`, on the same stack, as after `vfork`.
    pub(crate) fn fork(&self, thread: u32, context: &mut Context<'p>) -> Context<'p> {
        let learner = context.learner.take();
        let copy = context.clone();
        context.learner = learner;
        self.adopt(thread.into(), copy)
    }

    fn adopt(&self, key: u64, mut context: Context<'p>) -> Context<'p> {
        if let Pass::Learning(learnt) = &self.pass {
            context.learner = Some(Box::new(Learner::new(learnt, key)));
        }
        context.lessons = self.hindsight.lessons.get(&key).map_or(&[], Vec::as_slice);
        context.due = context.lessons.first().map_or(u64::MAX, |lesson| lesson.0);
        context
    }
}

impl Context<'_> {
    /// The bounds of the running stack, as far as they are known.
    #[inline]
    pub(crate) fn bounds(&self) -> Range<u64> {
        self.stacks.bounds(self.previous.map_or(0, |now| now.sp))
    }

    pub(crate) fn first_bounds(&self) -> Range<u64> {
        self.stacks.first_bounds()
    }

    /// Whether sp has gone to another stack, and control has not followed it yet.
    #[inline]
    pub(crate) fn is_switching(&self) -> bool {
        self.transit.is_some_and(|transit| transit.is_switch)
    }

    /// What tells the innermost unfinished call from every other.
    pub(crate) fn top_call(&self) -> Option<u64> {
        self.physical.top().map(|top| top.born)
    }

    /// Where that call will return to, or zero if there is none.
    pub(crate) fn call_site(&self) -> u64 {
        self.physical.top().map_or(0, |top| top.return_address)
    }

    /// The depth at which that call runs, if it is on the running stack or in its tail.
    pub(crate) fn depth_of(&self, call: u64) -> Option<usize> {
        Some(self.physical.frames().iter().rposition(|frame| frame.born == call)? + 1)
    }

    /// Whether the running stack is the thread's own.
    #[inline]
    pub(crate) fn is_on_first_stack(&self) -> bool {
        self.stacks.is_first()
    }

    /// How many calls from the root the running stack begins, unless an answer must go on from there.
    pub(crate) fn optional_tail(&self) -> usize {
        if self.whole_stacks { 0 } else { self.stacks.optional_tail() }
    }

    /// Follows the last instruction to the one about to run, and applies the marks there.
    #[inline(always)]
    pub(crate) fn step(&mut self, scene: Scene<'_, impl Tracee>) -> Result<(), Violation> {
        self.advance(scene)?;
        self.update_views(scene.code, scene.now);
        Ok(())
    }

    /// The same for the shadow stack alone.
    #[inline(always)]
    fn advance(&mut self, scene: Scene<'_, impl Tracee>) -> Result<(), Violation> {
        let site = &scene.code.sites[scene.now.site];
        self.moment += 1;
        let Some(before) = self.previous.replace(scene.now) else {
            // No instruction has led here: the thread has just started, or the kernel has sent it.
            return self.recall(scene);
        };
        let arrived = self.follow(before, scene)?;
        if arrived && !site.marks.is_empty() {
            self.apply_all(&site.marks, scene)?;
        }
        if scene.now.sp != before.sp {
            self.watch_sp(before, scene)?;
        }
        if self.moment >= self.due {
            self.recall(scene)?;
        }
        if self.depth() == 0 && !self.root.contains(&site.pc) {
            return Err(Violation::new(before.site, Error::PastRoot));
        }
        Ok(())
    }

    #[inline(never)]
    fn apply_all(
        &mut self,
        marks: &[Mark],
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Violation> {
        marks.iter().try_for_each(|&mark| self.apply(mark, scene))
    }

    #[inline(always)]
    fn update_views(&mut self, code: &Code, now: Position) {
        self.views.update(&mut self.physical, &mut self.logical, &code.sites[now.site], now.sp);
    }

    /// Checks what only the end of the run can show. `scene` is the last stop, and `result` is
    /// `None` if the process exited.
    pub(crate) fn finish(
        &self,
        scene: Scene<'_, impl Tracee>,
        result: Option<u64>,
    ) -> Result<(), Violation> {
        let site = scene.now.site;
        let Some(prediction) = self.prediction else { return Ok(()) };
        let Some(result) = result else {
            return Err(Violation::new(site, Error::FramesRemain(self.depth())));
        };
        self.logical.finish().map_err(|error| Violation::new(site, error))?;
        match prediction.result {
            Some(predicted) if predicted != result => {
                Err(Violation::new(site, Error::WrongResult { result, predicted }))
            }
            _ => Ok(()),
        }
    }

    /// How many calls are unfinished. It is zero in the root.
    #[inline]
    pub(crate) fn depth(&self) -> usize {
        self.physical.frames().len()
    }

    /// Whether there is a single truth here.
    #[inline]
    pub(crate) fn can_judge(&self) -> bool {
        self.transit.is_none()
            && self.held.is_none()
            && self.moment >= self.doubt.0
            && !self.stacks.is_unseen()
    }

    /// Why there is none, if there is none.
    pub(crate) fn doubt(&self) -> Option<Doubt> {
        let transit = self.transit.or(self.held.map(|held| held.1));
        let transit =
            transit.map(|it| if it.is_switch { Doubt::Switching } else { Doubt::Abandoning });
        let unseen = self.stacks.is_unseen().then_some(Doubt::UnseenStack);
        unseen.or((self.moment < self.doubt.0).then_some(self.doubt.1)).or(transit)
    }

    /// Whether the code of `frame` may find `register`, which may be sp, changed by its callee.
    pub(crate) fn is_unowed(&self, frame: &TrueFrame, register: Register) -> bool {
        let callee = self.physical.frames().get(frame.depth);
        callee.is_some_and(|callee| self.hindsight.excuses(callee.return_address, register))
    }

    /// Whether `value` is what the callee of `frame` has in `register`, and that callee keeps to no
    /// convention. A register that it never saved may still come back the same by chance.
    pub(crate) fn may_be_unowed(
        &self,
        frame: &TrueFrame,
        (register, value): (Register, u64),
        tracee: &dyn Tracee,
    ) -> bool {
        let callee = self.physical.frames().get(frame.depth);
        let unowed = callee.and_then(|callee| self.hindsight.unowed.get(&callee.return_address));
        unowed.is_some_and(|set| set & !(1 << tracee.arch().stack_pointer().0) != 0)
            && self.physical.saved_register(frame.depth + 1, register, tracee) == Some(value)
    }

    /// Whether an answer may give `frame` this sp: the one at its call, or the one that it will get back.
    pub(crate) fn allows_sp(&self, frame: &TrueFrame, sp: u64, arch: Arch) -> bool {
        let callee = self.physical.frames().get(frame.depth);
        let (pops, moved) = callee.map_or((0, 0), |callee| (callee.pops, i64::from(callee.moved)));
        frame.sp.is_some_and(|own| [own, own + pops, own.wrapping_add_signed(-moved)].contains(&sp))
            || self.is_unowed(frame, arch.stack_pointer())
    }

    /// Whether a register of `frame` that `was` its sp, as a second stack pointer is, `is` the sp to
    /// which its callee has moved.
    pub(crate) fn has_moved_along(&self, frame: &TrueFrame, was: u64, is: u64) -> bool {
        let callee = self.physical.frames().get(frame.depth);
        callee.is_some_and(|callee| {
            is == callee.caller_sp && is == was.wrapping_add_signed(callee.moved.into())
        })
    }

    /// Whether `frame` is the first of a stack that has a tail.
    pub(crate) fn begins_stack(&self, frame: &TrueFrame) -> bool {
        self.stacks.has_base(frame.depth)
    }

    /// Whether the call that `frame` has made is known to return to `address` in its place.
    pub(crate) fn is_redirected(&self, frame: &TrueFrame, address: u64) -> bool {
        let callee = self.physical.frames().get(frame.depth);
        callee.is_some_and(|callee| {
            self.hindsight.redirects.contains(&(callee.return_address, address))
        })
    }

    /// The true stack. It is empty in a view that was not asked for.
    #[inline]
    pub(crate) fn stack(&self, view: View) -> &TrueStack {
        self.views.get(view)
    }

    /// Whether a logical frame that `view` shows is being entered, left or moved.
    #[inline]
    pub(crate) fn in_window(&self, view: View) -> bool {
        self.views.get(view).in_window()
    }

    /// The value that a callee-saved register has in the code of `frame`, if a real call saved it.
    pub(crate) fn saved_register(
        &self,
        frame: &TrueFrame,
        register: Register,
        tracee: &dyn Tracee,
    ) -> Option<u64> {
        let value = self.physical.saved_register(frame.depth, register, tracee);
        value.filter(|_| !self.is_unowed(frame, register))
    }

    /// The stack pointer of the caller of the physical frame that is, or hosts, `frame`, if
    /// both are on one stack.
    pub(crate) fn caller_sp(&self, frame: &TrueFrame) -> Option<u64> {
        let callers =
            self.physical.frames().get(..frame.depth).filter(|_| !self.begins_stack(frame))?;
        callers.iter().rev().find(|frame| !frame.local).map(|frame| frame.caller_sp)
    }
}
