//! A finding as a report for the maintainer of the code, who need not have Stepwind: the
//! instructions, the rows that are there, and rows that would be right.

mod habits;
mod layout;
mod right_row;
mod rows;

use std::ops::ControlFlow;

use rows::{Rows, Visited};
use unwind_core::{Location, View};

use super::{Explainer, Place, place::Interest};
use crate::{
    model::{Finding, Options, Sampler, Subject, program::Function, report::TableDiagnosis},
    page::Page,
    session::{Stop, observe},
};

/// A wrong answer, and the function in whose frame it went wrong.
struct Case {
    finding: Finding,
    unwinder: String,
    sampler: Sampler,
    function: String,
    module: Option<String>,
    /// Where the function starts in its file, and where in the function the frame is.
    start: u64,
    offset: u64,
    /// The instructions around that place.
    excerpt: Page,
}

impl Explainer<'_> {
    /// Finds a stop as [`explain`](Self::explain) does. If a table is to blame there, it runs the
    /// program again, to try each row of that function.
    pub fn report(
        &mut self,
        subjects: &mut [Subject<'_>],
        options: &Options,
        place: &Place,
    ) -> Result<(u64, Page), String> {
        let (number, case) = self.find(subjects, options, place, Self::case)?;
        let case = case.map_err(|why| format!("there is nothing to report: {why}"))?;
        let diagnosis = case.finding.blame.as_ref().and_then(|blame| blame.table.as_ref());
        let subject = subjects.iter_mut().find(|subject| subject.name == case.unwinder);
        let subject = subject.filter(|_| diagnosis.is_some_and(TableDiagnosis::calls_for_new_row));
        let (visited, error) =
            subject.map(|it| self.try_rows(&case, it, options)).unwrap_or_default();
        let mut page = layout::report(&case, &visited);
        // The finding is reported even so, as far as the run went.
        if let Some(error) = error {
            page.gap();
            page.paragraph("the run ended early: ", &error);
        }
        Ok((number, page))
    }

    /// The function's instructions that run, by offset, and the error that ends the run, if one does.
    fn try_rows(
        &self,
        case: &Case,
        subject: &mut Subject<'_>,
        options: &Options,
    ) -> (Vec<(u64, Visited)>, Option<String>) {
        let mut rows = Rows::new(options.registers || subject.all_registers);
        let options = Options {
            samplers: vec![case.sampler],
            registers: true,
            only: vec![case.function.clone()],
            skip: Vec::new(),
            distinct: false,
            ..options.clone()
        };
        let observed =
            observe(&self.program.muted(), std::slice::from_mut(subject), &options, |stop| {
                if case.is_about(stop.function(), stop) {
                    rows.visit(stop);
                }
                // The callee may spoil what the row of its call counts on.
                if let Some(Location::Code(at)) =
                    stop.truth(View::Physical).get(1).map(|it| it.location)
                    && let Some(caller) = stop.function_at(at.for_lookup())
                    && stop.has_single_truth()
                    && case.is_about(caller, stop)
                {
                    rows.try_row(stop, 1, at.for_lookup() - caller.range.start);
                }
                ControlFlow::Continue(())
            });
        (rows.finish(self.program.process.arch), observed.error)
    }

    fn case(&mut self, stop: &Stop<'_>) -> Result<Case, String> {
        let number = stop.number();
        let wrong = stop.judgements().filter(|it| it.verdict().is_inexact());
        let judgement = wrong.min_by_key(|it| std::cmp::Reverse(Interest::of(*it)));
        let judgement = judgement.ok_or("no answer there is wrong")?;
        let finding = judgement.finding_with_rules(&mut |frame| self.rule(stop, &judgement, frame));
        let blame = finding.blame.as_ref().filter(|_| judgement.view() == View::Physical);
        let frame = blame.and_then(|blame| stop.truth(View::Physical).get(blame.index));
        let blamed = frame.and_then(|frame| match frame.location {
            Location::Code(at) => Some((at, stop.function_at(at.for_lookup())?)),
            _ => None,
        });
        let (at, function) =
            blamed.ok_or(format!("at stop {number}, no frame of machine code is to blame"))?;
        let module = stop.module_at(function.range.start);
        Ok(Case {
            finding,
            unwinder: judgement.unwinder().into(),
            sampler: judgement.sampler(),
            function: function.name.clone(),
            module: module.map(|module| module.name.clone()),
            start: start_in_file(stop, function.range.start),
            offset: at.for_lookup() - function.range.start,
            excerpt: super::code::around_in(stop, function, at.address()),
        })
    }
}

fn start_in_file(stop: &Stop<'_>, address: u64) -> u64 {
    address.wrapping_sub(stop.module_at(address).map_or(0, |module| module.bias))
}

impl Case {
    fn is_about(&self, function: &Function, stop: &Stop<'_>) -> bool {
        let module = || stop.module_at(function.range.start).map(|module| &module.name);
        function.name == self.function
            && module() == self.module.as_ref()
            && (self.module.is_none() || start_in_file(stop, function.range.start) == self.start)
    }
}
