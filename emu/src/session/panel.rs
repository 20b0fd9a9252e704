//! The unwinders, their judges, and whoever else is watching.

use std::ops::ControlFlow;

use unwind_core::{Process, Register, View};

use super::Stop;
use crate::{
    judge::{self, Judge, Moment},
    model::{Options, Subject},
};

pub(super) type Observer<'a> = &'a mut dyn FnMut(&Stop<'_>) -> ControlFlow<()>;

#[derive(Default)]
pub(super) struct Panel<'a, 's> {
    pub(super) subjects: &'a mut [Subject<'s>],
    /// For each subject, one for each sampler.
    pub(super) judges: &'a mut [Vec<Judge>],
    pub(super) observer: Option<Observer<'a>>,
}

impl Panel<'_, '_> {
    /// The views of the true stack that anyone looks at.
    pub(super) fn views(&self) -> Vec<View> {
        let mut views: Vec<_> = self.subjects.iter().map(|s| s.unwinder.view()).collect();
        let expectations = self.subjects.iter().map(|subject| &subject.expectation);
        let mut faults = expectations.flat_map(|e| e.faults.iter().chain(&e.known));
        if self.observer.is_some() || faults.any(|fault| !fault.jit_frame.is_empty()) {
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

    pub(super) fn attach(&mut self, process: &Process) {
        for (subject, judges) in self.subjects.iter_mut().zip(&mut *self.judges) {
            let error = judge::attach(&mut *subject.unwinder, process);
            judges.iter_mut().for_each(|judge| judge.unattached.clone_from(&error));
        }
    }

    /// Judges a stop. Breaks if the observer does.
    #[inline]
    pub(super) fn hear(&mut self, moment: &Moment<'_>) -> ControlFlow<()> {
        let Self { subjects, judges, observer } = self;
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
}
