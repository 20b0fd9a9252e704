//! The walk that all table formats share.

use alloc::string::String;

use super::{
    Rule,
    cache::Cache,
    cursor::Cursor,
    shortcut::{self, Hop},
};
use crate::native::{Start, TableStep};
use crate::{
    Answer, Arch, CodeAddress, Ending, Frame, Location, Os, Process, Register, Sample, UnwindError,
};

/// One format of unwind table.
pub(crate) trait Format {
    /// Forgets any earlier process and indexes the tables of this one. A damaged table is no
    /// error until a walk needs it.
    fn attach(&mut self, process: &Process);

    /// The rule for a frame at `at`.
    fn rule(&mut self, at: CodeAddress) -> Result<Rule, UnwindError>;
}

/// Walks a stack by the rules of one format.
pub(crate) struct Walker<F> {
    format: F,
    arch: Arch,
    os: Os,
    signature_mask: u64,
    rules: Cache<(Rule, Option<Hop>)>,
}

impl<F: Default> Default for Walker<F> {
    fn default() -> Self {
        Self::new(F::default())
    }
}

impl<F> Walker<F> {
    pub fn new(format: F) -> Self {
        let rules = Cache::default();
        Self { format, arch: Arch::X86_64, os: Os::Linux, signature_mask: 0, rules }
    }
}

impl<F: Format> Walker<F> {
    pub fn attach(&mut self, process: &Process) {
        (self.arch, self.os) = (process.arch, process.os);
        self.signature_mask = process.signature_mask;
        self.rules.clear();
        self.format.attach(process);
    }

    pub fn walk(
        &mut self,
        sample: &Sample<'_>,
        start: Start,
        answer: &mut Answer,
    ) -> Result<Ending, UnwindError> {
        let (at, sp) = start.begin(sample, self.signature_mask, answer)?;
        if start == Start::Interrupted && !answer.wants_registers() {
            let length = answer.frames().len();
            if shortcut::walk(&mut self.rules, sample, self.arch, answer).is_some() {
                return Ok(Ending::Root);
            }
            answer.truncate(length);
        }
        self.walk_fully(Cursor::new(sample, self.arch, start, at, sp), answer)
    }

    #[inline(never)]
    fn walk_fully(
        &mut self,
        mut cursor: Cursor<'_, '_>,
        answer: &mut Answer,
    ) -> Result<Ending, UnwindError> {
        let sample = cursor.sample;
        // A caller's stack pointer need not be above its callee's, so a circle is found as Brent
        // does it: by comparing with a landmark that moves up at each power of two.
        let mut landmark = (cursor.at, cursor.sp);
        let mut steps = 0_usize;
        loop {
            let callee = (cursor.at, cursor.sp);
            let (rule, _) = self.rules.rule(callee.0, || {
                let rule = self.format.rule(callee.0)?;
                let hop = Hop::new(callee.0, &rule, self.arch, self.signature_mask);
                Ok((rule, hop))
            })?;
            if !cursor.step(rule, self.signature_mask)? {
                return Ok(Ending::Root);
            }
            let caller = (cursor.at, cursor.sp);
            if caller == callee || caller == landmark {
                return Err(UnwindError::Circle);
            }
            if cursor.sp < sample.stack.start || cursor.sp > sample.stack.end {
                return Err(UnwindError::OutsideStack(cursor.sp));
            }
            answer.push(Frame::code(cursor.at, cursor.sp, rule.method))?;
            if answer.wants_registers() {
                let saved = self.arch.callee_saved(self.os).iter().copied();
                cursor.known(saved).for_each(|(name, value)| answer.recover(name, value));
            }
            steps += 1;
            if steps.is_power_of_two() {
                landmark = caller;
            }
        }
    }

    pub fn explain(&mut self, sample: &Sample<'_>, frame: usize) -> Option<String> {
        let mut answer = Answer::default();
        // The frame at which a walk fails is the one most worth explaining.
        let _ = self.walk(sample, Start::Interrupted, &mut answer);
        let Location::Code(at) = answer.frames().get(frame)?.location else { return None };
        Some(self.format.rule(at).ok()?.describe(self.arch))
    }

    /// One step from a frame at `at` that has the sample's registers.
    pub fn step(&mut self, sample: &Sample<'_>, at: CodeAddress) -> Result<TableStep, UnwindError> {
        let rule = self.format.rule(at)?;
        let mut cursor = Cursor::new(sample, self.arch, Start::Interrupted, at, sample.sp);
        let cfa = cursor.evaluate(&rule.cfa, None);
        let stepped = cursor.step(&rule, self.signature_mask);
        let caller = stepped.map(|moved| moved.then_some((cursor.at, cursor.sp)));
        let all = (0..).map(Register).take(self.arch.register_names().len());
        let registers = cursor.known(all).collect();
        Ok(TableStep {
            rule: rule.describe(self.arch),
            method: rule.method,
            cfa,
            caller,
            registers,
        })
    }
}

/// Implements `Unwinder` and `NativeWalker` for a type that wraps a [`Walker`].
macro_rules! unwind_by_walker {
    ($type:ty) => {
        impl $crate::Unwinder for $type {
            fn view(&self) -> $crate::View {
                $crate::View::Physical
            }

            fn attach(&mut self, process: &$crate::Process) -> Result<(), $crate::UnwindError> {
                self.0.attach(process);
                Ok(())
            }

            fn unwind(
                &mut self,
                sample: &$crate::Sample<'_>,
                answer: &mut $crate::Answer,
            ) -> Result<$crate::Ending, $crate::UnwindError> {
                self.0.walk(sample, $crate::native::Start::Interrupted, answer)
            }

            fn explain(
                &mut self,
                sample: &$crate::Sample<'_>,
                frame: usize,
            ) -> Option<alloc::string::String> {
                self.0.explain(sample, frame)
            }
        }

        impl $crate::native::NativeWalker for $type {
            fn walk(
                &mut self,
                sample: &$crate::Sample<'_>,
                start: $crate::native::Start,
                answer: &mut $crate::Answer,
            ) -> Result<$crate::Ending, $crate::UnwindError> {
                self.0.walk(sample, start, answer)
            }
        }
    };
}

pub(crate) use unwind_by_walker;
