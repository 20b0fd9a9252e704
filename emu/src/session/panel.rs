//! The unwinders, their judges, and whoever else is watching.

use std::ops::ControlFlow;

use unwind_core::{Process, Register, View};

use super::{
    Stop,
    relay::{Claim, HELPERS_START, LARGEST_TESTIMONY, Landmark, Relay, STRETCH},
    stopwatch::Stopwatch,
};
use crate::{
    judge::{self, Judge, Moment},
    model::{Fault, Options, Subject},
};

pub(super) type Observer<'a> = &'a mut dyn FnMut(&Stop<'_>) -> ControlFlow<()>;

#[derive(Default)]
pub(super) struct Panel<'a, 's> {
    pub(super) subjects: &'a mut [Subject<'s>],
    /// For each subject, one for each sampler.
    pub(super) judges: &'a mut [Vec<Judge>],
    pub(super) observer: Option<Observer<'a>>,
    pub(super) role: Role<'a>,
}

/// The panel's part in a run that threads may share.
#[derive(Default)]
pub(super) enum Role<'a> {
    #[default]
    Alone,
    /// With the means to start the helpers.
    Leader(&'a Relay, &'a dyn Fn()),
    /// With the stretch that it is asking in.
    Helper(&'a Relay, Option<Claim<'a>>),
}

impl Panel<'_, '_> {
    /// Those that any subject may have.
    fn faults(&self) -> impl Iterator<Item = &Fault> {
        let expectations = self.subjects.iter().map(|subject| &subject.expectation);
        expectations.flat_map(|e| e.faults.iter().chain(&e.known))
    }

    /// The views of the true stack that anyone looks at.
    pub(super) fn views(&self) -> Vec<View> {
        let mut views: Vec<_> = self.subjects.iter().map(|s| s.unwinder.view()).collect();
        if self.observer.is_some() || self.faults().any(|fault| !fault.jit_frame.is_empty()) {
            views.extend([View::Script, View::Merged]);
        }
        views
    }

    /// The registers whose true values anyone needs.
    pub(super) fn registers(&self, process: &Process, options: &Options) -> &'static [Register] {
        let all = process.arch.callee_saved(process.os);
        // Blame needs the frame pointer, to tell a table that loses it from one that relies on it.
        let frame_pointer = all.iter().find(|saved| **saved == process.arch.frame_pointer());
        let needs_all = options.registers || self.subjects.iter().any(|s| s.all_registers);
        frame_pointer.filter(|_| !needs_all).map_or(all, std::slice::from_ref)
    }

    /// Whether a fault begins or ends where control first comes to some place, judged or not.
    pub(super) fn awaits_places(&self) -> bool {
        self.faults().any(|fault| !fault.after.is_empty() || !fault.until.is_empty())
    }

    /// Whether anyone reads the cycles and the coverage.
    pub(super) fn keeps_score(&self) -> bool {
        !self.is_helper() && (self.observer.is_some() || !self.subjects.is_empty())
    }

    pub(super) fn stopwatch(&self, options: &Options) -> Stopwatch {
        if self.keeps_score() { Stopwatch::new(options.cycles) } else { Stopwatch::Off }
    }

    #[inline(always)]
    pub(super) fn is_helper(&self) -> bool {
        matches!(self.role, Role::Helper(..))
    }

    /// Whether it is a helper that is leaving this stretch to others.
    #[inline(always)]
    pub(super) fn is_passing(&self) -> bool {
        matches!(self.role, Role::Helper(_, None))
    }

    /// Whether it is a helper whose leader has finished.
    pub(super) fn is_dismissed(&self) -> bool {
        matches!(self.role, Role::Helper(relay, _) if relay.is_over())
    }

    pub(super) fn attach(&mut self, process: &Process) {
        for (subject, judges) in self.subjects.iter_mut().zip(&mut *self.judges) {
            let error = judge::attach(&mut *subject.unwinder, process);
            judges.iter_mut().for_each(|judge| judge.unattached.clone_from(&error));
        }
    }

    /// Does what is due before the stop with this number, which a checkpoint has come to.
    pub(super) fn keep_pace(&mut self, stop: u64, landmark: Landmark) {
        let (is_start, stretch) = (stop.is_multiple_of(STRETCH) && stop > 0, stop / STRETCH);
        let judges = self.judges.iter_mut().flatten();
        match &mut self.role {
            Role::Leader(relay, start_helpers) if is_start => {
                (stop == HELPERS_START).then(start_helpers);
                let mut heard = relay.lead(stretch, landmark).into_iter().flatten();
                judges.for_each(|judge| judge.testimony = heard.next());
            }
            Role::Helper(relay, claim) if is_start => {
                let heard =
                    judges.map(|judge| judge.testimony.take().unwrap_or_default()).collect();
                if let Some(claim) = claim.take() {
                    claim.fulfil(heard);
                }
                *claim = relay.claim(stretch, landmark);
            }
            _ => {}
        }
    }

    /// Judges a stop. Breaks if the observer does.
    #[inline(always)]
    pub(super) fn hear(&mut self, moment: &Moment<'_>) -> ControlFlow<()> {
        if self.is_helper() {
            self.testify(moment);
            return ControlFlow::Continue(());
        }
        let Self { subjects, judges, observer, .. } = self;
        for (subject, judges) in subjects.iter_mut().zip(&mut **judges) {
            for judge in judges {
                judge.judge(&mut *subject.unwinder, moment);
            }
        }
        match observer {
            Some(observer) => observer(&Stop { moment, subjects, judges }),
            None => ControlFlow::Continue(()),
        }
    }

    #[inline(never)]
    fn testify(&mut self, moment: &Moment<'_>) {
        let mut size = 0;
        for (subject, judges) in self.subjects.iter_mut().zip(&mut *self.judges) {
            for judge in judges.iter_mut().filter(|_| moment.is_judged) {
                judge.testify(&mut *subject.unwinder, moment);
                size += judge.testimony.as_ref().map_or(0, |testimony| testimony.size);
            }
        }
        if let (Role::Helper(_, claim), true) = (&mut self.role, size > LARGEST_TESTIMONY) {
            *claim = None;
        }
    }
}
