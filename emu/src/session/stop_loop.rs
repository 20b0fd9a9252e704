//! Follows and judges each stop, from the root's call to its return.

use std::{borrow::Cow, ops::ControlFlow};

use unwind_core::{CodeTable, Process, Register, View};

use super::{Observer, Stop, boot};
use crate::{
    code::{
        Code, SiteId,
        cycles::Pipeline,
        execute::{End, Host, execute},
    },
    judge::{self, Judge, Moment, Tables},
    load::root,
    model::{Options, Program, Subject, report::FunctionCoverage},
    oracle::{Oracle, Position, Scene, Violation},
    tracee::unicorn::Machine,
};

/// More unfinished calls than this are taken for endless recursion.
const MAX_DEPTH: usize = 30_000;
/// A stop costs time in proportion to its depth, so judging every one on the way to [`MAX_DEPTH`]
/// would take minutes. A run that gets this deep is first rehearsed with no unwinders.
const REHEARSAL_DEPTH: usize = 500;
const PROGRESS_INTERVAL: u64 = 1 << 14;
/// `rax` or `x0`.
const RESULT: Register = Register(0);

/// How a session went.
#[derive(Default)]
pub(super) struct Summary {
    pub(super) error: Option<String>,
    /// Whether the program ran to its end, so that whatever can occur has.
    pub(super) is_whole: bool,
    pub(super) functions: Vec<FunctionCoverage>,
}

/// The unwinders, their judges, and whoever else is watching.
pub(super) struct Panel<'a, 's> {
    pub(super) subjects: &'a mut [Subject<'s>],
    /// For each subject, one for each sampler.
    pub(super) judges: &'a mut [Vec<Judge>],
    pub(super) observer: Option<Observer<'a>>,
}

pub(super) struct Session<'a, 's, 'p> {
    program: &'p Program,
    options: &'p Options,
    panel: Panel<'a, 's>,
    process: Process,
    tables: Tables,
    code_table: Cow<'p, CodeTable>,
    oracle: Oracle<'p>,
    pipeline: Pipeline,
    stops: u64,
    /// The stop at which to report progress or give up next.
    checkpoint: u64,
    reported: u64,
    /// The depth at which to rehearse or give up next.
    depth_limit: usize,
    last: Option<Position>,
    returned: bool,
}

impl<'a, 's, 'p> Session<'a, 's, 'p> {
    pub(super) fn new(
        code: &Code<'p>,
        options: &'p Options,
        process: Process,
        panel: Panel<'a, 's>,
    ) -> Self {
        let program = code.symbols.program();
        let mut views: Vec<_> = panel.subjects.iter().map(|s| s.unwinder.view()).collect();
        let expectations = panel.subjects.iter().map(|subject| &subject.expectation);
        let mut faults = expectations.flat_map(|e| e.faults.iter().chain(&e.known));
        if panel.observer.is_some() || faults.any(|fault| !fault.jit_frame.is_empty()) {
            views.extend([View::Script, View::Merged]);
        }
        let all = process.arch.callee_saved(process.os);
        // Blame needs the frame pointer, to tell a table that loses it from one that relies on it.
        let frame_pointer = all.iter().find(|saved| **saved == process.arch.frame_pointer());
        let needs_all = options.registers || panel.subjects.iter().any(|s| s.all_registers);
        let saved = frame_pointer.filter(|_| !needs_all).map_or(all, std::slice::from_ref);
        let mut session = Self {
            program,
            options,
            depth_limit: if panel.subjects.is_empty() { MAX_DEPTH } else { REHEARSAL_DEPTH },
            panel,
            process,
            tables: Tables::default(),
            code_table: Cow::Borrowed(&program.code_table),
            oracle: Oracle::new(code, &views, saved, root::CODE),
            pipeline: Pipeline::new(),
            stops: 0,
            checkpoint: 0,
            reported: 0,
            last: None,
            returned: false,
        };
        session.attach();
        session
    }

    pub(super) fn run(
        mut self,
        machine: &mut Machine,
        code: &mut Code<'p>,
        host: &mut dyn Host,
    ) -> Summary {
        let end = execute(machine, code, host, root::START, |machine, code, site| {
            self.stop(machine, code, site)
        });
        self.report_progress();
        let is_whole = end == Ok(End::Exited) || end.is_ok() && self.returned;
        let error = if is_whole { self.finish(machine, code).err() } else { end.err() };
        let is_whole = is_whole && error.is_none();
        self.panel.judges.iter_mut().flatten().for_each(|judge| judge.finish(code));
        Summary { error, is_whole, functions: code.coverage(machine.memory()) }
    }

    fn attach(&mut self) {
        self.tables = Tables::default();
        for (subject, judges) in self.panel.subjects.iter_mut().zip(&mut *self.panel.judges) {
            let error = judge::attach(&mut *subject.unwinder, &self.process);
            judges.iter_mut().for_each(|judge| judge.unattached.clone_from(&error));
        }
    }

    #[inline]
    fn stop(
        &mut self,
        machine: &Machine,
        code: &mut Code<'p>,
        mut id: SiteId,
    ) -> Result<ControlFlow<()>, String> {
        if !code.sites[id].revisions.is_empty() {
            id = self.revise(machine, code, id);
        }
        let now = Position { site: id, sp: machine.sp() };
        self.oracle.step(Scene { machine, code, now }).map_err(|v| describe(&v, machine, code))?;
        // The root's own instructions are not stops.
        if self.oracle.depth() == 0 {
            self.returned = self.stops > 0;
            return Ok(if self.returned {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            });
        }
        if self.stops == self.checkpoint || self.oracle.depth() > self.depth_limit {
            self.check_limits(machine, code, id)?;
        }
        self.last = Some(now);

        let site = &mut code.sites[id];
        let cycles = self.pipeline.step(site.pc, &site.instruction.cost);
        site.stops += 1;
        site.cycles += cycles;
        let moment = Moment {
            number: self.stops,
            site: id,
            pc: site.pc,
            sp: now.sp,
            cycles,
            is_judged: site.selected && self.oracle.can_judge(),
            machine,
            code,
            oracle: &self.oracle,
            process: &self.process,
            tables: &self.tables,
            code_table: &self.code_table,
        };
        self.stops += 1;
        let Panel { subjects, judges, observer } = &mut self.panel;
        for (subject, judges) in subjects.iter_mut().zip(&mut **judges) {
            for judge in judges {
                judge.judge(&mut *subject.unwinder, &moment);
            }
        }
        Ok(match observer {
            Some(observer) => observer(&Stop { moment: &moment, subjects, judges }),
            None => ControlFlow::Continue(()),
        })
    }

    /// Applies the revisions at a site, and returns the site that is there afterwards.
    #[cold]
    fn revise(&mut self, machine: &Machine, code: &mut Code<'p>, id: SiteId) -> SiteId {
        let mut modules_changed = false;
        for index in code.sites[id].revisions.clone() {
            let revision = &self.program.revisions[index];
            code.revise(index);

            let table = self.code_table.to_mut();
            let ranges = table.entries().iter().map(|entry| entry.range.clone());
            let freed: Vec<_> = ranges.filter(|r| revision.range.contains(&r.start)).collect();
            freed.iter().for_each(|range| table.remove(range));
            revision.entries.iter().for_each(|entry| table.insert(entry.clone()));

            let modules = &mut self.process.modules;
            let count = modules.len();
            modules.retain(|module| !revision.range.contains(&module.range.start));
            modules_changed |= modules.len() < count || !revision.modules.is_empty();
            modules.extend(revision.modules.iter().cloned());
        }
        if modules_changed {
            self.attach();
        }
        code.arrive(None, code.sites[id].pc, machine.memory())
    }

    #[cold]
    fn check_limits(
        &mut self,
        machine: &Machine,
        code: &Code<'p>,
        id: SiteId,
    ) -> Result<(), String> {
        let place = || code.describe(id, machine.memory());
        self.report_progress();
        let max_stops = self.options.max_stops;
        if self.stops == max_stops {
            return Err(format!(
                "the program is still running after {max_stops} stops, at {}: \
                 it may never end, or else needs a higher --max-stops",
                place()
            ));
        }
        self.checkpoint = max_stops.min(self.stops + PROGRESS_INTERVAL);
        if self.oracle.depth() > MAX_DEPTH {
            return Err(format!(
                "{} is over {MAX_DEPTH} calls deep: the recursion may never end",
                place()
            ));
        }
        if self.oracle.depth() > self.depth_limit {
            self.depth_limit = MAX_DEPTH;
            let options = Options { progress: None, ..self.options.clone() };
            let nobody = Panel { subjects: &mut [], judges: &mut [], observer: None };
            return boot::run(self.program, &options, nobody).error.map_or(Ok(()), Err);
        }
        Ok(())
    }

    fn report_progress(&mut self) {
        if let Some(progress) =
            self.options.progress.as_ref().filter(|_| self.stops > self.reported)
        {
            progress(self.stops - self.reported);
        }
        self.reported = self.stops;
    }

    fn finish(&self, machine: &Machine, code: &Code<'p>) -> Result<(), String> {
        let Some(now) = self.last else { return Ok(()) };
        let result = self.returned.then(|| machine.register(RESULT));
        self.oracle
            .finish(Scene { machine, code, now }, result)
            .map_err(|v| describe(&v, machine, code))
    }
}

#[cold]
fn describe(violation: &Violation, machine: &Machine, code: &Code<'_>) -> String {
    format!("{} {}", code.describe(violation.site, machine.memory()), violation.error)
}
