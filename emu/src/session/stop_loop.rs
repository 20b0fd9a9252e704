//! Follows each instruction with the oracle, and shows each stop to the panel.

use std::ops::ControlFlow;

use unwind_core::Register;

use super::{
    boot::boot,
    error::{Cause, Error},
    guest::{End, Guest, Next, fail},
    panel::Panel,
    revisions::Revisions,
};
use crate::{
    code::{Code, SiteId, Stepper, cycles::Pipeline},
    judge::{Moment, Tables},
    load::root,
    model::{Options, Program, report::FunctionCoverage},
    oracle::{Context, Oracle, Position, Scene},
    tracee::{Tracee, unicorn::STACK},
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
    pub(super) error: Option<Error>,
    /// Whether the program ran to its end, so that whatever can occur has.
    pub(super) is_whole: bool,
    pub(super) functions: Vec<FunctionCoverage>,
}

struct Session<'a, 's, 'p> {
    program: &'p Program,
    options: &'p Options,
    panel: Panel<'a, 's>,
    /// The generation of the modules that the unwinders were last told of.
    attached: Option<u64>,
    tables: Tables,
    revisions: Revisions<'p>,
    context: Context<'p>,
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

pub(super) fn run(program: &Program, options: &Options, panel: Panel<'_, '_>) -> Summary {
    match boot(program, options) {
        Ok(mut guest) => Session::new(program, options, panel, &mut guest.stepper.code).run(guest),
        Err(error) => Summary { error: Some(error), ..Summary::default() },
    }
}

impl<'a, 's, 'p> Session<'a, 's, 'p> {
    fn new(
        program: &'p Program,
        options: &'p Options,
        panel: Panel<'a, 's>,
        code: &mut Code,
    ) -> Self {
        let (views, saved) = (panel.views(), panel.registers(&program.process, options));
        let oracle = Oracle { program, views, saved, root: root::CODE };
        Self {
            program,
            options,
            depth_limit: if panel.subjects.is_empty() { MAX_DEPTH } else { REHEARSAL_DEPTH },
            panel,
            attached: None,
            tables: Tables::default(),
            revisions: Revisions::new(program, code),
            context: oracle.context(STACK),
            pipeline: Pipeline::new(),
            stops: 0,
            checkpoint: 0,
            reported: 0,
            last: None,
            returned: false,
        }
    }

    fn run(mut self, mut guest: Guest<'p>) -> Summary {
        self.attach(&guest.stepper.code);
        let end = guest.run(|machine, code, site| self.stop(machine, code, site));
        self.report_progress();
        let Stepper { machine, code, .. } = &guest.stepper;
        let is_whole = end.as_ref().is_ok_and(|end| *end == End::Exited || self.returned);
        let error = if is_whole { self.finish(machine, code).err() } else { end.err() };
        self.panel.judges.iter_mut().flatten().for_each(|judge| judge.finish(code));
        Summary { is_whole: is_whole && error.is_none(), error, functions: code.coverage(machine) }
    }

    fn attach(&mut self, code: &Code) {
        let generation = code.symbols.generation();
        if self.attached.replace(generation) != Some(generation) {
            self.tables = Tables::default();
            self.panel.attach(code.symbols.process());
        }
    }

    #[inline]
    fn stop(&mut self, tracee: &impl Tracee, code: &mut Code, mut id: SiteId) -> Next {
        if code.sites[id].watched {
            id = self.revise(tracee, code, id);
        }
        let now = Position { site: id, sp: tracee.sp() };
        if let Err(violation) = self.context.step(Scene { tracee, code, now }) {
            return fail(Error::audit(violation, code, tracee));
        }
        // The root's own instructions are not stops.
        if self.context.depth() == 0 {
            self.returned = self.stops > 0;
            return if self.returned {
                ControlFlow::Break(None)
            } else {
                ControlFlow::Continue(())
            };
        }
        if (self.stops == self.checkpoint || self.context.depth() > self.depth_limit)
            && let Err(error) = self.check_limits(tracee, code, id)
        {
            return fail(error);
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
            is_judged: site.selected && self.context.can_judge(),
            tracee,
            stack_words: tracee.stack_words(),
            code,
            context: &self.context,
            process: code.symbols.process(),
            tables: &self.tables,
            code_table: &self.revisions.code_table,
        };
        self.stops += 1;
        self.panel.hear(&moment).map_break(|()| None)
    }

    /// Applies the revisions at a site, and returns the site that is there afterwards.
    #[cold]
    fn revise(&mut self, tracee: &impl Tracee, code: &mut Code, id: SiteId) -> SiteId {
        let pc = code.sites[id].pc;
        self.revisions.apply(pc, code);
        self.attach(code);
        code.arrive(None, pc, tracee)
    }

    #[cold]
    fn check_limits(&mut self, tracee: &dyn Tracee, code: &Code, id: SiteId) -> Result<(), Error> {
        self.report_progress();
        let limit = self.options.max_stops;
        if self.stops == limit {
            return Err(Error::TooManyStops { limit, place: code.describe(id, tracee) });
        }
        self.checkpoint = limit.min(self.stops + PROGRESS_INTERVAL);
        if self.context.depth() > MAX_DEPTH {
            return Err(Error::at(id, Cause::TooDeep(MAX_DEPTH), code, tracee));
        }
        if self.context.depth() > self.depth_limit {
            self.depth_limit = MAX_DEPTH;
            let options = Options { progress: None, ..self.options.clone() };
            return run(self.program, &options, Panel::default()).error.map_or(Ok(()), Err);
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

    fn finish(&self, tracee: &impl Tracee, code: &Code) -> Result<(), Error> {
        let Some(now) = self.last else { return Ok(()) };
        let result = self.returned.then(|| tracee.register(RESULT));
        let audit = self.context.finish(Scene { tracee, code, now }, result);
        audit.map_err(|violation| Error::audit(violation, code, tracee))
    }
}
