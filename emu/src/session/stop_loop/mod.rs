//! Follows each instruction with the oracle, and shows each stop to the panel.

mod guests;
mod real_engine;

use std::{ops::ControlFlow, path::PathBuf};

use guests::Guests;
use unwind_core::{Memory, Register};

use super::{
    boot::boot,
    doubts::Doubts,
    ending::Ending,
    error::{Cause, Error},
    generated::Generated,
    guest::{End, Guest, Next, fail},
    limits::{Budget, MAX_DEPTH, REHEARSAL_DEPTH},
    marked::Marked,
    panel::Panel,
    passes::Knowledge,
    process::Process,
    revisions::Revisions,
    threads::Threads,
    window::Thread,
};
use crate::{
    code::{Code, CodeLog, CodeName, SiteId, Stepper, cycles::Pipeline},
    judge::{Moment, Tables},
    linux::{Event, Kernel, ThreadId},
    load::root,
    model::{
        Options, Program,
        program::Signal,
        report::{FunctionCoverage, Unjudged},
    },
    oracle::{Oracle, Pass, Position, Scene},
    tracee::{
        Tracee,
        unicorn::{Machine, STACK},
    },
};

/// `rax` or `x0`.
const RESULT: Register = Register(0);

/// How a session went.
#[derive(Default)]
pub(super) struct Summary {
    pub(super) error: Option<Error>,
    /// Whether the program ran to its end, so that whatever can occur has.
    pub(super) is_whole: bool,
    pub(super) functions: Vec<FunctionCoverage>,
    pub(super) exit_status: Option<u8>,
    pub(super) threads: Option<u32>,
    pub(super) modules: Vec<String>,
    pub(super) unknown_calls: Vec<String>,
    pub(super) opened_files: Vec<PathBuf>,
    pub(super) unjudged: Vec<Unjudged>,
    /// What the program has called its generated code.
    pub(super) names: Vec<CodeName>,
    /// Its standard output, and where that is to be saved.
    pub(super) output: Option<(PathBuf, Vec<u8>)>,
}

impl Summary {
    pub(super) fn needs_hindsight(&self) -> bool {
        self.error.as_ref().is_some_and(Error::needs_hindsight)
    }
}

struct Session<'a, 's, 'p> {
    program: &'p Program,
    options: &'p Options,
    panel: Panel<'a, 's>,
    /// The generation of the modules that the unwinders were last told of.
    attached: Option<u64>,
    tables: Tables,
    revisions: Revisions<'p>,
    oracle: Oracle<'p>,
    known: &'p Knowledge,
    generated: Generated<'p>,
    threads: Threads<'p>,
    /// The program's own that have yet to arrive, and one that has just done so.
    signals: Vec<&'p Signal>,
    arrived: Option<Signal>,
    guests: Guests,
    /// Only a real engine has this, and only while its scripts are marking themselves.
    marked: Option<Marked>,
    doubts: Doubts,
    /// `None` if the root calls the program's entry.
    process: Option<Process<'p>>,
    pipeline: Pipeline,
    budget: Budget<'p>,
    /// The depth at which to rehearse or give up next.
    depth_limit: usize,
    last: Option<Position>,
    /// Whether the entry has returned to the root.
    returned: bool,
}

pub(super) fn run(
    program: &Program,
    options: &Options,
    panel: Panel<'_, '_>,
    pass: Pass,
    known: &Knowledge,
) -> Summary {
    match boot(program, options) {
        Ok(mut guest) => Session::new(options, panel, (pass, known), &mut guest).finish(guest),
        Err(error) => Summary { error: Some(error), ..Summary::default() },
    }
}

impl<'a, 's, 'p> Session<'a, 's, 'p> {
    fn new(
        options: &'p Options,
        panel: Panel<'a, 's>,
        (pass, known): (Pass, &'p Knowledge),
        guest: &mut Guest<'p>,
    ) -> Self {
        let program = guest.program;
        let process = program.launch.as_ref().map(|launch| Process::new(launch, guest));
        let (views, saved) = (panel.views(), panel.registers(&program.process, options));
        let base = guest.carried.as_ref().map_or(root::BASE, |(carrier, _)| carrier.root);
        let root = if process.is_some() { 0..u64::MAX } else { root::code(base) };
        let oracle = Oracle {
            program,
            views,
            saved,
            root,
            whole_stacks: options.whole_stacks,
            pass,
            hindsight: &known.hindsight,
        };
        let context = oracle.context(ThreadId::MAIN.number(), STACK);
        let thread = match &process {
            Some(process) => process.window.first_thread(context),
            None => Thread::under_root(context),
        };
        let (mut generated, code) = (Generated::new(&known.names), &mut guest.stepper.code);
        generated.watch(&program.functions, code);
        program.signals.iter().for_each(|signal| code.watch(signal.at));
        Self {
            program,
            options,
            depth_limit: if panel.subjects.is_empty() { MAX_DEPTH } else { REHEARSAL_DEPTH },
            panel,
            attached: None,
            tables: Tables::default(),
            revisions: Revisions::new(program, code),
            oracle,
            known,
            generated,
            threads: Threads::new(thread),
            signals: program.signals.iter().collect(),
            arrived: None,
            guests: Guests::new(guest.carried.take()),
            marked: None,
            doubts: Doubts::default(),
            process,
            pipeline: Pipeline::new(),
            budget: Budget::new(program, options),
            last: None,
            returned: false,
        }
    }

    /// Runs until the process exits, which gives its status, or until a stop breaks.
    fn run(&mut self, guest: &mut Guest<'p>) -> Result<Option<u8>, Error> {
        loop {
            self.catch_up(guest)?;
            let end = if self.is_marked() {
                self.run_marked(guest)?
            } else {
                guest.run(|machine, code, site, kernel| self.stop(machine, code, site, kernel))?
            };
            match end {
                End::Paused => {}
                End::Stopped if self.arrived.is_some() => {}
                End::Stopped => return Ok(None),
                End::Exited(status) => return Ok(Some(status)),
            }
        }
    }

    /// Takes account of what the kernel has done, and has it deliver signals.
    fn catch_up(&mut self, guest: &mut Guest<'p>) -> Result<(), Error> {
        let is_marked = self.is_marked();
        if let Guest { stepper, kernel: Some(kernel), .. } = guest {
            for event in kernel.take_events() {
                match (&event, &mut self.process) {
                    (Event::Executable { .. } | Event::Unmapped(..), Some(process)) => {
                        process.remap(event, kernel, &mut stepper.code, &mut self.generated)?;
                        continue;
                    }
                    (Event::Ended, Some(process)) => {
                        process.window.leave(None, &mut self.threads.running)
                    }
                    (Event::Resumed, _) if is_marked => continue,
                    _ => {}
                }
                self.threads.follow(event, stepper, &self.oracle)?;
            }
            if matches!(self.oracle.pass, Pass::Hopeful) && kernel.code_logs().next().is_some() {
                return Err(Error::NeedsNames);
            } else if let Some(signal) = self.arrived.take() {
                kernel.interrupt(stepper, signal.handler, signal.on_own_stack)?;
            }
            self.generated.give_names(stepper.now(), &mut stepper.code);
        }
        if is_marked { guest.deliver_signals() } else { self.threads.take_signals(guest) }?;
        let Stepper { machine, code, pc, instructions, idle, .. } = &guest.stepper;
        self.guests.clock = (*instructions, *idle);
        if self.process.is_some()
            && let Some(limit) = self.budget.passed_limit(*instructions)
        {
            return Err(Error::TooManyUnjudged {
                limit,
                place: code.symbols.describe(*pc, machine),
            });
        }
        self.expect_attach(code);
        Ok(())
    }

    /// If modules have changed, the next stop tells the unwinders.
    fn expect_attach(&mut self, code: &Code) {
        if self.attached != Some(code.symbols.generation()) {
            self.budget.checkpoint = self.budget.stops;
        }
    }

    #[inline]
    fn stop(
        &mut self,
        tracee: &Machine,
        code: &mut Code,
        mut id: SiteId,
        kernel: &mut Option<Kernel>,
    ) -> Next {
        let is_watched = code.sites[id].watched;
        if is_watched {
            id = self.revise(tracee, code, id)?;
        }
        let now = Position { site: id, sp: tracee.sp() };
        if let Err(violation) = self.threads.running.context.step(Scene { tracee, code, now }) {
            return fail(Error::audit(violation, code, tracee));
        }
        if (is_watched || self.threads.running.context.depth() < self.threads.running.floor)
            && let Some(next) = self.cross_window(tracee, code, id, is_watched)
        {
            return next;
        }
        self.show(tracee, code, now, kernel)
    }

    /// Has the panel hear a stop that the oracle has followed.
    #[inline(always)]
    fn show(
        &mut self,
        tracee: &Machine,
        code: &mut Code,
        now: Position,
        kernel: &mut Option<Kernel>,
    ) -> Next {
        let id = now.site;
        let is_judged = code.sites[id].selected && self.threads.running.context.can_judge();
        if (self.budget.stops == self.budget.checkpoint
            || self.threads.running.context.depth() > self.depth_limit)
            && let Err(error) = self.checkpoint(tracee, code, id, is_judged)
        {
            return fail(error);
        }
        self.last = Some(now);
        if !is_judged
            && code.sites[id].selected
            && let Some(reason) = self.threads.running.context.doubt()
        {
            self.doubts.count(self.budget.stops, reason, code.sites[id].function);
        }
        if !self.options.guests.is_empty()
            && is_judged
            && let Err(error) = self.ask_guests(tracee, code, id, kernel)
        {
            return fail(error);
        }

        let site = &mut code.sites[id];
        let cycles = self.pipeline.step(site.pc, &site.instruction.cost);
        site.stops += 1;
        site.cycles += cycles;
        let moment = Moment {
            number: self.budget.stops,
            thread: self.threads.running.id.number(),
            site: id,
            pc: site.pc,
            sp: now.sp,
            cycles,
            is_judged,
            tracee,
            stack_words: if self.threads.running.context.is_on_first_stack() {
                tracee.stack_words()
            } else {
                Default::default()
            },
            code,
            context: &self.threads.running.context,
            process: code.symbols.process(),
            tables: &self.tables,
            code_table: &self.revisions.code_table,
        };
        self.budget.stops += 1;
        self.budget.judged += u64::from(is_judged);
        self.panel.hear(&moment).map_break(|()| None)
    }

    /// Does what is due at a watched site, and returns the site that is there afterwards. It breaks
    /// if a handler is to run first.
    #[cold]
    fn revise(
        &mut self,
        tracee: &Machine,
        code: &mut Code,
        id: SiteId,
    ) -> ControlFlow<Option<Box<Error>>, SiteId> {
        let pc = code.sites[id].pc;
        self.arrived = self.signals.extract_if(.., |signal| signal.at == pc).next().cloned();
        self.revisions.apply(pc, code);
        self.generated.arrive(pc, tracee, code);
        self.expect_attach(code);
        if let Err(error) = self.prepare_guests(tracee, code, pc) {
            fail(error)?;
        }
        if self.arrived.is_some() {
            return ControlFlow::Break(None);
        }
        ControlFlow::Continue(code.arrive(None, pc, tracee))
    }

    /// Opens or closes the thread's window. Says what comes next if the instruction is no stop.
    #[inline(never)]
    fn cross_window(
        &mut self,
        tracee: &impl Tracee,
        code: &mut Code,
        id: SiteId,
        is_watched: bool,
    ) -> Option<Next> {
        let (thread, pc) = (&mut self.threads.running, code.sites[id].pc);
        let is_outside = |thread: &Thread<'_>| thread.context.depth() < thread.floor;
        if let Some(process) = &mut self.process {
            if is_outside(thread) {
                process.window.leave(Some(pc), thread);
            }
            if is_watched {
                process.has_entered |= pc == process.entry;
                if !self.guests.inits.is_running() {
                    process.window.arrive(pc, thread, tracee, code);
                }
            }
        } else {
            self.returned = is_outside(thread) && self.budget.stops > 0;
        }
        let next = if self.returned { ControlFlow::Break(None) } else { ControlFlow::Continue(()) };
        is_outside(thread).then_some(next)
    }

    #[cold]
    fn checkpoint(
        &mut self,
        tracee: &dyn Tracee,
        code: &Code,
        id: SiteId,
        is_judged: bool,
    ) -> Result<(), Error> {
        let (generation, depth) = (code.symbols.generation(), self.threads.running.context.depth());
        if self.attached.replace(generation) != Some(generation) {
            self.tables = Tables::default();
            self.panel.attach(code.symbols.process());
        }
        if !self.budget.allows_stop(is_judged) {
            let (limit, place) = (self.options.max_stops, code.describe(id, tracee));
            return Err(Error::TooManyStops { limit, place });
        } else if depth > MAX_DEPTH {
            return Err(Error::at(id, Cause::TooDeep(MAX_DEPTH), code, tracee));
        } else if depth > self.depth_limit {
            self.depth_limit = MAX_DEPTH;
            let options = Options { progress: None, ..self.options.clone() };
            let rehearsal =
                run(self.program, &options, Panel::default(), self.oracle.pass.clone(), self.known);
            // A run that gets as far as exiting is worth making, whatever its status.
            let exits = self.process.is_some() && rehearsal.exit_status.is_some();
            return rehearsal.error.filter(|_| !exits).map_or(Ok(()), Err);
        }
        Ok(())
    }

    fn finish(mut self, mut guest: Guest<'p>) -> Summary {
        let (end, is_marked) = (self.run(&mut guest), self.is_marked());
        let Guest { stepper: Stepper { machine, code, .. }, kernel, last_fault, .. } = guest;
        self.budget.report(self.budget.stops);
        let exit_status = end.as_ref().ok().copied().flatten();
        let mut output = None;
        let error = match (&self.process, &kernel) {
            (Some(process), Some(kernel)) => {
                let ending = Ending {
                    process,
                    threads: &self.threads,
                    last_fault: last_fault.as_ref(),
                    kernel,
                    symbols: &code.symbols,
                };
                let check = |status| {
                    ending.check((status, self.budget.stops), self.options, self.panel.subjects)
                };
                // An observer that ends the run early has no whole output to save.
                let saved = if matches!(end, Ok(None)) {
                    Ok(())
                } else {
                    ending.output().map(|it| output = it)
                };
                let checked = end.and_then(|status| status.map_or(Ok(()), check));
                checked.and(saved).err().map(|error| ending.explain(error))
            }
            _ if exit_status.is_some() || self.returned => self.audit(&machine, &code).err(),
            _ => end.err(),
        };
        self.panel.judges.iter_mut().flatten().for_each(|judge| judge.finish(&code));
        Summary {
            is_whole: (exit_status.is_some() || self.returned) && error.is_none(),
            error,
            output,
            unjudged: self.doubts.into_report(&code.symbols),
            names: kernel.iter().flat_map(Kernel::code_logs).flat_map(CodeLog::names).collect(),
            // What an engine's own C++ leaves out is no gap in a check of its scripts.
            functions: if is_marked { Vec::new() } else { code.into_coverage(&machine) },
            exit_status,
            threads: kernel.as_ref().map(Kernel::thread_count),
            modules: self.process.map(|process| process.modules.names()).unwrap_or_default(),
            opened_files: kernel.iter().flat_map(Kernel::opened_files).cloned().collect(),
            unknown_calls: kernel.map(|kernel| kernel.unknown_calls()).unwrap_or_default(),
        }
    }

    /// Checks what only the end of a call can show.
    fn audit(&self, tracee: &impl Tracee, code: &Code) -> Result<(), Error> {
        if let Some(signal) = self.signals.first() {
            return Err(Error::NeverArrives(code.symbols.describe(signal.at, tracee)));
        }
        let Some(now) = self.last else { return Ok(()) };
        let result = self.returned.then(|| tracee.register(RESULT));
        let audit = self.threads.running.context.finish(Scene { tracee, code, now }, result);
        audit.map_err(|violation| Error::audit(violation, code, tracee))
    }
}
