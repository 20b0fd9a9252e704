//! The walk that all table formats share.

use alloc::{string::String, vec::Vec};
use core::ops::Range;

use super::{
    Rule,
    cursor::Cursor,
    shortcut::{Hop, Rules, Shortcut},
};
use crate::native::{Start, TableStep};
use crate::{
    Answer, Arch, CodeAddress, Ending, Frame, Location, Memory, Method, Os, Process, Register,
    Sample, UnwindError,
};

/// One format of unwind table.
pub(crate) trait Format {
    /// Forgets any earlier process and indexes the tables of this one. A damaged table is no
    /// error until a walk needs it.
    fn attach(&mut self, process: &Process);

    /// The rule for a frame at `at`.
    fn rule(&mut self, at: CodeAddress) -> Result<Rule, UnwindError>;

    /// The rule for code that has no table, but is known by its instructions. It is not cached,
    /// because such code may lie in no module and change unannounced.
    fn rule_from_code(&self, _at: CodeAddress, _memory: &dyn Memory) -> Option<Rule> {
        None
    }

    fn is_sframe(&self) -> bool {
        false
    }
}

/// Walks a stack by the rules of one format.
pub(crate) struct Walker<F> {
    pub format: F,
    arch: Arch,
    os: Os,
    signature_mask: u64,
    /// The modules and the JIT's region.
    code: Vec<Range<u64>>,
    rules: Rules,
    shortcut: Shortcut,
}

impl<F: Default> Default for Walker<F> {
    fn default() -> Self {
        Self::new(F::default())
    }
}

impl<F> Walker<F> {
    pub fn new(format: F) -> Self {
        let rules = Rules::default();
        Self {
            format,
            arch: Arch::X86_64,
            os: Os::Linux,
            signature_mask: 0,
            code: Vec::new(),
            rules,
            shortcut: Shortcut::default(),
        }
    }
}

impl<F: Format> Walker<F> {
    pub fn attach(&mut self, process: &Process) {
        (self.arch, self.os) = (process.arch, process.os);
        self.signature_mask = process.signature_mask;
        let modules = process.modules.iter().map(|module| module.range.clone());
        self.code = modules.chain([process.jit_region.clone()]).collect();
        self.rules.clear();
        self.shortcut.clear();
        self.format.attach(process);
    }

    #[inline(always)]
    pub fn walk(
        &mut self,
        sample: &Sample<'_>,
        start: Start,
        answer: &mut Answer,
    ) -> Result<Ending, UnwindError> {
        let (at, sp) = start.begin(sample, self.signature_mask, answer)?;
        if start == Start::Interrupted && !answer.wants_registers() {
            let length = answer.frames().len();
            if self.shortcut.walk(&mut self.rules, sample, self.arch, answer).is_some() {
                return Ok(Ending::Root);
            }
            answer.truncate(length);
        }
        self.walk_fully(sample, (start, at, sp), answer)
    }

    #[inline(never)]
    fn walk_fully(
        &mut self,
        sample: &Sample<'_>,
        (start, at, sp): (Start, CodeAddress, u64),
        answer: &mut Answer,
    ) -> Result<Ending, UnwindError> {
        let mut cursor = Cursor::new(sample, self.arch, start, at, sp);
        // A caller's stack pointer need not be above its callee's, so a circle is found as Brent
        // does it: by comparing with a landmark that moves up at each power of two.
        let mut landmark = (cursor.at, cursor.sp);
        let mut steps = 0_usize;
        let mut has_left_stack = false;
        loop {
            let callee = (cursor.at, cursor.sp);
            let cached = self.rules.rule(callee.0, || {
                let rule = self.format.rule(callee.0)?;
                let hop = Hop::new(callee.0, &rule, self.arch, self.signature_mask);
                Ok((rule, hop))
            });
            let from_code;
            let rule = match cached {
                Ok((rule, _)) => rule,
                Err(error) => {
                    from_code = rule_from_code(&self.format, callee.0, sample, error)?;
                    &from_code
                }
            };
            let method = rule.method;
            if !cursor.step(rule, self.signature_mask)? {
                return Ok(Ending::Root);
            }
            let caller = (cursor.at, cursor.sp);
            if caller == callee || caller == landmark {
                return Err(UnwindError::Circle);
            }
            if !has_left_stack && !(sample.stack.start..=sample.stack.end).contains(&cursor.sp) {
                // Only these can describe a switch. The other stacks' bounds are not known.
                has_left_stack = matches!(method, Method::Dwarf | Method::Sframe)
                    && self.is_on_another_stack(&cursor);
                if !has_left_stack {
                    return Err(UnwindError::OutsideStack(cursor.sp));
                }
            }
            answer.push(Frame::code(cursor.at, cursor.sp, method))?;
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

    /// Tells a switch of stacks from a rule gone astray: it comes from a signal frame, or leads
    /// to code with a stack pointer that points at memory.
    #[cold]
    fn is_on_another_stack(&self, frame: &Cursor<'_, '_>) -> bool {
        let memory = frame.sample.memory;
        let is_code = || {
            self.code.iter().any(|range| range.contains(&frame.at.for_lookup()))
                || self.format.rule_from_code(frame.at, memory).is_some()
        };
        // The stack pointer of a stack's first frame may be the very end of it.
        let is_memory =
            [0, 8].iter().any(|&below| memory.word(frame.sp.wrapping_sub(below)).is_ok());
        matches!(frame.at, CodeAddress::Interrupted(_)) || is_memory && is_code()
    }

    fn uncached_rule(&mut self, sample: &Sample<'_>, at: CodeAddress) -> Result<Rule, UnwindError> {
        self.format.rule(at).or_else(|error| rule_from_code(&self.format, at, sample, error))
    }

    pub fn explain(&mut self, sample: &Sample<'_>, frame: usize) -> Option<String> {
        let mut answer = Answer::default();
        // The frame at which a walk fails is the one most worth explaining.
        let _ = self.walk(sample, Start::Interrupted, &mut answer);
        let Location::Code(at) = answer.frames().get(frame)?.location else { return None };
        Some(self.uncached_rule(sample, at).ok()?.describe(self.arch))
    }

    /// One step from a frame at `at` that has the sample's registers.
    pub fn step(&mut self, sample: &Sample<'_>, at: CodeAddress) -> Result<TableStep, UnwindError> {
        let rule = self.uncached_rule(sample, at)?;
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

/// The last resort for a frame whose search of the tables ended in `error`.
#[cold]
fn rule_from_code(
    format: &impl Format,
    at: CodeAddress,
    sample: &Sample<'_>,
    error: UnwindError,
) -> Result<Rule, UnwindError> {
    match error {
        UnwindError::NoTable(_) => format.rule_from_code(at, sample.memory).ok_or(error),
        _ => Err(error),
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

            fn reads_sframe(&self) -> bool {
                $crate::native::table::Format::is_sframe(&self.0.format)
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
