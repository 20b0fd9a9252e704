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
//!
//! # What it does not
//!
//! - It follows one stack for each thread. A second stack ends the run, and there are no signals.
//! - It checks that marks agree with the prediction, but not that each sits on the best instruction.
//! - A frame that is abandoned, or still live when the process exits, is never audited.
//! - It takes the bounds of functions from the program. Without symbols it cannot tell a local
//!   subroutine from a callee.

mod error;
mod logical;
mod marks;
mod physical;
mod script_audit;
mod transfer;
mod views;

use std::ops::Range;

pub(crate) use error::{Error, Violation};
use logical::LogicalStack;
use physical::PhysicalStack;
use unwind_core::{Register, View};
pub use views::{TrueFrame, TrueStack};

use crate::{
    code::{Code, Site, SiteId},
    model::{
        Program,
        program::{Mark, Prediction},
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
}

/// All that is known of one stack.
pub(crate) struct Context<'p> {
    bounds: Range<u64>,
    physical: PhysicalStack,
    logical: LogicalStack<'p>,
    views: views::Views,
    previous: Option<Position>,
    /// The instruction whose write to sp abandoned frames, until control lands.
    abandoned_by: Option<SiteId>,
    /// Where sp will be once a `ret` has taken the overwritten return address of a local call.
    retpoline_sp: Option<u64>,
    /// A scenario has one, and is held to the stricter audit.
    prediction: Option<&'p Prediction>,
    root: Range<u64>,
}

impl<'p> Oracle<'p> {
    /// The context of a stack on which nothing has run yet.
    pub(crate) fn context(&self, bounds: Range<u64>) -> Context<'p> {
        Context {
            bounds,
            physical: PhysicalStack::new(self.saved),
            logical: LogicalStack::new(self.program),
            views: views::Views::new(&self.views),
            previous: None,
            abandoned_by: None,
            retpoline_sp: None,
            prediction: self.program.prediction.as_ref(),
            root: self.root.clone(),
        }
    }
}

impl Context<'_> {
    #[inline]
    pub(crate) fn bounds(&self) -> Range<u64> {
        self.bounds.clone()
    }

    /// Follows the last instruction to the one about to run, and applies the marks there.
    #[inline]
    pub(crate) fn step(&mut self, scene: Scene<'_, impl Tracee>) -> Result<(), Violation> {
        let site = &scene.code.sites[scene.now.site];
        let Some(before) = self.previous.replace(scene.now) else {
            self.begin(site, scene.now.sp);
            return Ok(());
        };
        let arrived = self.follow(before, scene)?;
        if arrived && !site.marks.is_empty() {
            let marks: &[Mark] = &site.marks;
            marks.iter().try_for_each(|&mark| self.apply(mark, scene))?;
        }
        if scene.now.sp != before.sp {
            self.watch_sp(before, scene)?;
        }
        if self.depth() == 0 && !self.root.contains(&site.pc) {
            return Err(Violation::new(before.site, Error::PastRoot));
        }
        self.views.update(&mut self.physical, &mut self.logical, site, scene.now.sp);
        Ok(())
    }

    /// At its first instruction, a stack is the pc alone.
    #[cold]
    fn begin(&mut self, site: &Site, sp: u64) {
        self.views.update(&mut self.physical, &mut self.logical, site, sp);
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
        self.abandoned_by.is_none()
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
        self.physical.saved_register(frame.depth, register, tracee)
    }

    /// The stack pointer of the caller of the physical frame that is, or hosts, `frame`.
    pub(crate) fn caller_sp(&self, frame: &TrueFrame) -> Option<u64> {
        let callers = self.physical.frames().get(..frame.depth)?;
        callers.iter().rev().find(|frame| !frame.local).map(|frame| frame.caller_sp)
    }
}
