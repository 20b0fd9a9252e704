//! Finds the frame at which a walk broke, and whether its unwind table or the unwinder is at fault.
//!
//! Each frame's table is tried by itself, with the frame's true stack pointer and whatever true
//! registers the oracle has, so that one table is not blamed for the mistake of another. This runs
//! once for each finding, after the verdict, and has no say in it.

use std::cell::RefCell;

use unwind_core::{
    Answer, CodeAddress, Frame, Location, Method, Register, Registers, Sample, UnwindError,
    Unwinder, View,
    native::{SystemTables, TableStep},
};

use super::{Moment, Outcome, difference::common_prefix, findings::describe};
use crate::{
    model::{
        Sampler,
        report::{Blame, TableDiagnosis},
    },
    oracle::{TrueFrame, TrueStack},
};

/// The process's unwind tables, which are not indexed until a finding needs them.
#[derive(Default)]
pub(crate) struct Tables {
    system: RefCell<Option<SystemTables>>,
    sframe: RefCell<Option<SystemTables>>,
}

/// Describes the rule by which the unwinder left the frame of its answer that has this index.
pub(crate) type Explain<'a> = &'a mut dyn FnMut(usize) -> Option<String>;

pub(super) fn blame(outcome: &Outcome, moment: &Moment<'_>, explain: Explain<'_>) -> Option<Blame> {
    let (truth, frames) = (moment.context.stack(outcome.view), outcome.frames());
    let limit = outcome.mismatch.map(|mismatch| mismatch.index).or_else(|| astray(frames, truth));
    let (answered, true_frames) = common_prefix(frames, truth, limit.unwrap_or(usize::MAX));
    let last_right = true_frames.checked_sub(1).filter(|_| outcome.verdict.is_inexact())?;
    let mut unwinder_rule = explain(answered - 1);

    let inquiry = Inquiry { outcome, moment, truth, sp_matters: limit == Some(answered) };
    let trial = (outcome.view == View::Physical)
        .then(|| inquiry.culprit(last_right, unwinder_rule.as_deref()))
        .flatten();
    let index = trial.as_ref().map_or(last_right, |trial| trial.index);
    let frame = truth.get(index)?;
    let mut next = answered;
    if index != last_right {
        // The answer may have left out optional frames.
        let ends_by = |&count: &usize| common_prefix(frames, truth, count).1 <= index + 1;
        next = (1..=index + 1).rev().find(ends_by)?;
        unwinder_rule = explain(next - 1);
    }
    let above = |sp: Option<u64>| Some(sp?.wrapping_sub(frame.sp?) as i64);
    let (table, table_rule) = trial.map_or((None, None), |trial| (trial.diagnosis, trial.rule));
    // In another view the next frame need not be the caller.
    let is_next = outcome.view == View::Physical && !moment.context.begins_stack(frame);
    let answered_caller = frames.get(next).filter(|_| is_next);
    Some(Blame {
        index,
        frame: moment.name(frame.location),
        module: moment.code.symbols.module_name(frame.location),
        caller_sp: above(moment.context.caller_sp(frame)),
        answered_caller_sp: above(answered_caller.and_then(|caller| caller.sp)),
        table,
        table_rule,
        unwinder_rule,
    })
}

/// The row for the true frame with this index, if there is one, and how that is judged.
pub(crate) fn row(
    outcome: &Outcome,
    moment: &Moment<'_>,
    index: usize,
) -> Option<(Option<String>, TableDiagnosis)> {
    let truth = moment.context.stack(View::Physical);
    let trial =
        Inquiry { outcome, moment, truth, sp_matters: false }.try_under_sampler(index, &[])?;
    Some((trial.rule, trial.diagnosis?))
}

/// The frame whose table is on trial for one break of a physical answer.
pub(super) struct Inquest {
    /// Its index in the true stack.
    pub(super) index: usize,
    pub(super) table: Option<TableDiagnosis>,
}

/// `after` is the last right frame, in the true stack and in the answer. `None` if the unwinder has
/// a rule of its own for it. An inner table can be to blame for the first break only.
pub(super) fn inquest(
    outcome: &Outcome,
    moment: &Moment<'_>,
    (after, is_first): ((usize, usize), bool),
    explain: Explain<'_>,
) -> Option<Inquest> {
    let first = is_first.then(|| blame(outcome, moment, explain)).flatten();
    let (index, table, table_rule, own_rule) = match first {
        Some(blame) if blame.index <= after.0 => {
            (blame.index, blame.table, blame.table_rule, blame.unwinder_rule)
        }
        _ => {
            let truth = moment.context.stack(outcome.view);
            let inquiry = Inquiry { outcome, moment, truth, sp_matters: false };
            let trial = inquiry.try_under_sampler(after.0, &[])?;
            (after.0, trial.diagnosis, trial.rule, explain(after.1))
        }
    };
    (own_rule.is_none() || own_rule == table_rule).then_some(Inquest { index, table })
}

/// The first frame of an answer whose stack pointer is false. A stale copy of the return address
/// can carry a walk one frame past the step that broke it.
fn astray(frames: &[Frame], truth: &TrueStack) -> Option<usize> {
    let is_astray = |(frame, truth): (&Frame, &TrueFrame)| {
        // A frame record says nothing of its caller's sp, so there the answer's is an estimate.
        let sps = frame.sp.zip(truth.sp).filter(|_| frame.method != Method::FramePointer);
        sps.is_some_and(|(answered, truly)| answered != truly)
    };
    frames.iter().zip(truth.frames()).position(is_astray).filter(|_| !truth.has_optional())
}

/// One frame's table, tried against the truth.
struct Trial {
    /// The frame's index in the true stack.
    index: usize,
    rule: Option<String>,
    /// `None` if the rule needs a register whose true value is not known.
    diagnosis: Option<TableDiagnosis>,
    /// The index and the registers of the caller, if the table has its address right.
    caller: Option<(usize, Vec<(Register, u64)>)>,
}

impl Trial {
    fn found_flaw(&self) -> bool {
        self.diagnosis.as_ref().is_some_and(|diagnosis| *diagnosis != TableDiagnosis::Right)
    }
}

struct Inquiry<'a, 'm> {
    outcome: &'a Outcome,
    moment: &'a Moment<'m>,
    truth: &'a TrueStack,
    /// Whether the answer's first false frame is false in its stack pointer or a register.
    sp_matters: bool,
}

impl Inquiry<'_, '_> {
    /// The trial of the answer's last true frame, or of an inner one that spoilt it. A table that
    /// finds its caller but has the stack pointer or a register wrong breaks a later step.
    fn culprit(&self, last_right: usize, unwinder_rule: Option<&str>) -> Option<Trial> {
        let (mut index, mut registers, mut inner_flaw) = (0, Vec::new(), None);
        while index < last_right {
            let mut trial = self.try_under_sampler(index, &registers)?;
            let caller = trial.caller.take().filter(|(caller, _)| *caller <= last_right);
            (index, registers) = caller.unwrap_or((index + 1, Vec::new()));
            if self.could_be_cause(&trial) {
                inner_flaw = Some(trial);
            }
        }
        let mut own = self.try_under_sampler(last_right, &registers)?;
        if own.diagnosis == Some(TableDiagnosis::Right) && inner_flaw.is_none() {
            own.diagnosis = self.cfa_that_misleads_caller(last_right).or(own.diagnosis);
        }
        // A table that has the caller's address right may be wrong in ways that did no harm here.
        let did_harm = match own.diagnosis {
            _ if !self.could_be_cause(&own) => false,
            _ if own.caller.is_none() => true,
            Some(TableDiagnosis::WrongCfa { cfa }) => self.sp_matters || cfa.is_none(),
            Some(TableDiagnosis::BeyondFormat { .. }) if self.sp_matters => true,
            _ => self.outcome.mismatch.is_some(),
        };
        let follows_table = unwinder_rule.is_none_or(|rule| own.rule.as_deref() == Some(rule));
        // Such a table is never called right, since another unwinder would find it wrong. If no
        // rule of the unwinder's own can be shown beside it, it would seem to be the cause.
        if own.found_flaw() && !did_harm && follows_table {
            own.diagnosis = None;
        }
        let inherited = || !did_harm && follows_table && self.tables_break_at(last_right);
        Some(inner_flaw.filter(|_| inherited()).unwrap_or(own))
    }

    /// Whether the trial found a flaw, and not in some other register than the finding's.
    fn could_be_cause(&self, trial: &Trial) -> bool {
        match (&trial.diagnosis, self.outcome.mismatch) {
            (Some(TableDiagnosis::WrongRegister { register }), Some(mismatch)) => {
                register == mismatch.register.name(self.moment.tracee.arch())
            }
            _ => trial.found_flaw(),
        }
    }

    /// A function that returns with the stack pointer moved may state a CFA of its own, but only one
    /// from which its caller's sound table can go on.
    fn cfa_that_misleads_caller(&self, index: usize) -> Option<TableDiagnosis> {
        let (frame, caller) = (self.truth.get(index)?, self.truth.get(index + 1)?);
        let sp = self.moment.process.arch.stack_pointer();
        if !self.moment.context.is_unowed(caller, sp) {
            return None;
        }
        let (answer, _) = self.walk_by_tables();
        let (answered, true_frames) = common_prefix(answer.frames(), self.truth, usize::MAX);
        let cfa = answer.frames().get(answered.checked_sub(1)?)?.sp?;
        let breaks_at_caller = true_frames == index + 2 && true_frames < self.truth.len();
        let is_sound = !self.try_table(index + 1, &[], Sampler::Suspend)?.found_flaw();
        let distance = cfa.wrapping_sub(frame.sp?) as i64;
        (breaks_at_caller && is_sound && caller.sp != Some(cfa))
            .then_some(TableDiagnosis::WrongCfa { cfa: Some(distance) })
    }

    /// The answer of the tables alone, and whether it reached a root.
    fn walk_by_tables(&self) -> (Answer, bool) {
        let mut answer = Answer::default();
        let ending = self.moment.with_sample(self.outcome.sampler, |sample| {
            self.with_tables(|tables| tables.unwind(sample, &mut answer))
        });
        (answer, ending.is_ok())
    }

    /// Whether a walk by the tables alone also has this as its last true frame.
    fn tables_break_at(&self, index: usize) -> bool {
        let (answer, has_root) = self.walk_by_tables();
        let limit = astray(answer.frames(), self.truth).unwrap_or(usize::MAX);
        let (answered, true_frames) = common_prefix(answer.frames(), self.truth, limit);
        let is_exact =
            has_root && (answered, true_frames) == (answer.frames().len(), self.truth.len());
        true_frames == index + 1 && !is_exact
    }

    fn try_under_sampler(&self, index: usize, recovered: &[(Register, u64)]) -> Option<Trial> {
        let mut trial = self.try_table(index, recovered, Sampler::Suspend)?;
        if !self.could_be_cause(&trial) && self.outcome.sampler != Sampler::Suspend {
            let sampled = self.try_table(index, recovered, self.outcome.sampler)?;
            if sampled.caller != trial.caller {
                trial = Trial { diagnosis: Some(TableDiagnosis::OutOfReach), ..sampled };
            }
        }
        Some(trial)
    }

    /// `recovered` is what inner tables gave for the frame's registers.
    fn try_table(
        &self,
        index: usize,
        recovered: &[(Register, u64)],
        sampler: Sampler,
    ) -> Option<Trial> {
        let frame = self.truth.get(index)?;
        let (Location::Code(at), Some(sp)) = (frame.location, frame.sp) else { return None };
        let registers = FrameRegisters { moment: self.moment, frame, recovered };
        let step = self.moment.with_sample(sampler, |sample| {
            let registers = if index == 0 { sample.registers } else { &registers };
            let sample =
                Sample::new(at.address(), sp, registers, sample.memory, sample.stack.clone());
            self.with_tables(|tables| tables.step(&sample, at))
        });
        let mut trial = match step {
            Ok(step) => self.assess(index, sp, step),
            Err(error) => {
                Trial { index, rule: None, diagnosis: self.unusable(&error), caller: None }
            }
        };
        if let Some(reason) = self.limit_of_format(at, trial.diagnosis.as_ref()) {
            trial.diagnosis = Some(TableDiagnosis::BeyondFormat { reason });
        }
        Some(trial)
    }

    /// Why no table in this format could have done better.
    fn limit_of_format(&self, at: CodeAddress, found: Option<&TableDiagnosis>) -> Option<String> {
        let arch = self.moment.process.arch;
        match found {
            _ if !self.outcome.reads_sframe => None,
            Some(TableDiagnosis::Right | TableDiagnosis::Redirected) => None,
            Some(TableDiagnosis::WrongRegister { register })
                if register != arch.frame_pointer().name(arch) =>
            {
                Some(format!("SFrame recovers no {register} for a caller"))
            }
            _ => self.with_tables(|tables| tables.limit_of_format(at)),
        }
    }

    fn assess(&self, index: usize, sp: u64, step: TableStep) -> Trial {
        let address = step.caller.clone().ok().flatten().map(|(at, _)| at.address());
        let is_at = |frame: &TrueFrame, address: Option<u64>| {
            address.is_some_and(|address| frame.is(&Location::Code(CodeAddress::Return(address))))
        };
        let mut callers = self.truth.frames().enumerate().skip(index + 1);
        let caller = callers.find(|(_, frame)| !frame.optional || is_at(frame, address));
        let cfa = match &step.caller {
            Ok(Some((_, sp))) => Ok(*sp),
            _ => step.cfa.clone(),
        };
        let Moment { context, process, .. } = *self.moment;
        let stripped = address.map(|address| address & !process.signature_mask);
        let depth = self.truth.get(index).map(|frame| frame.depth);
        let may_end = depth.is_some_and(|depth| depth > 0 && depth == context.optional_tail());
        let diagnosis = match (caller, cfa) {
            (None, _) if step.caller == Ok(None) => Some(TableDiagnosis::Right),
            (None, _) => Some(TableDiagnosis::WrongReturnAddress),
            _ if may_end && step.caller == Ok(None) => Some(TableDiagnosis::Right),
            (_, Err(error)) => self.unusable(&error),
            (Some((_, caller)), _) if may_end && !is_at(caller, stripped) => {
                Some(TableDiagnosis::NoEnd)
            }
            (Some((_, caller)), Ok(cfa)) if !context.allows_sp(caller, cfa, process.arch) => {
                let cfa = context.bounds().contains(&cfa).then_some(cfa.wrapping_sub(sp) as i64);
                Some(TableDiagnosis::WrongCfa { cfa })
            }
            (Some((_, caller)), _) if is_at(caller, address) => {
                Some(self.false_register(caller, &step).unwrap_or(TableDiagnosis::Right))
            }
            (Some((_, caller)), _) if is_at(caller, stripped) => {
                Some(TableDiagnosis::UndeclaredSignature)
            }
            (Some((_, caller)), _)
                if stripped.is_some_and(|at| context.is_redirected(caller, at)) =>
            {
                Some(TableDiagnosis::Redirected)
            }
            _ => Some(TableDiagnosis::WrongReturnAddress),
        };
        let caller = caller.filter(|(_, frame)| is_at(frame, address));
        let caller = caller.map(|(index, _)| (index, step.registers));
        let trial = Trial { index, rule: Some(step.rule), diagnosis, caller };
        // The convention for a leaf was applied to a function that is none.
        if step.method == Method::Leaf && trial.found_flaw() {
            return Trial { diagnosis: Some(TableDiagnosis::Missing), ..trial };
        }
        trial
    }

    /// The register that made the finding, or else the first, to which `step` gives a false value.
    /// If the finding is that a register has no value, so is giving it none.
    fn false_register(&self, caller: &TrueFrame, step: &TableStep) -> Option<TableDiagnosis> {
        let Moment { context, tracee, .. } = *self.moment;
        let wanted = self.outcome.mismatch.map(|mismatch| mismatch.register);
        let is_false = |&&(register, value): &&(Register, u64)| {
            context.saved_register(caller, register, tracee).is_some_and(|v| v != value)
        };
        let omitted = self.outcome.mismatch.filter(|mismatch| {
            mismatch.actual.is_none() && step.registers.iter().all(|v| v.0 != mismatch.register)
        });
        let mut all = step.registers.iter().filter(is_false).map(|value| value.0);
        let register = all.clone().find(|&register| Some(register) == wanted);
        let register = register.or(omitted.map(|mismatch| mismatch.register)).or(all.next())?;
        Some(TableDiagnosis::WrongRegister { register: register.name(tracee.arch()).into() })
    }

    fn unusable(&self, error: &UnwindError) -> Option<TableDiagnosis> {
        match error {
            UnwindError::NoTable(_) => Some(TableDiagnosis::Missing),
            UnwindError::UnknownRegister(_) => None,
            _ => {
                let reason = describe(error, self.outcome.frames(), self.moment);
                Some(TableDiagnosis::Unusable { reason })
            }
        }
    }

    fn with_tables<T>(&self, ask: impl FnOnce(&mut SystemTables) -> T) -> T {
        let Moment { tables: Tables { system, sframe }, process, .. } = *self.moment;
        if self.outcome.reads_sframe {
            ask(sframe.borrow_mut().get_or_insert_with(|| SystemTables::sframe_of(process)))
        } else {
            ask(system.borrow_mut().get_or_insert_with(|| SystemTables::of(process)))
        }
    }
}

/// A caller's registers: true where the oracle has them.
struct FrameRegisters<'a, 'm> {
    moment: &'a Moment<'m>,
    frame: &'a TrueFrame,
    recovered: &'a [(Register, u64)],
}

impl Registers for FrameRegisters<'_, '_> {
    fn get(&self, register: Register) -> Option<u64> {
        let recovered = || self.recovered.iter().find(|(known, _)| *known == register);
        let truth = self.moment.context.saved_register(self.frame, register, self.moment.tracee);
        truth.or_else(|| Some(recovered()?.1))
    }
}
