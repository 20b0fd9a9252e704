//! Follows each instruction with the oracle, and shows each stop to the panel.

mod guests;
mod real_engine;
mod strides;
mod summary;

use std::ops::ControlFlow;

use guests::Guests;
use strides::Gait;
pub(super) use summary::Summary;
use unwind_core::Memory;

use super::{
    boot::boot,
    doubts::Doubts,
    error::{Cause, Error},
    generated::Generated,
    guest::{End, Guest, Next, fail},
    limits::{Budget, MAX_DEPTH, REHEARSAL_DEPTH},
    marked::Marked,
    panel::Panel,
    passes::Knowledge,
    process::Process,
    repeats::Repeats,
    revisions::Revisions,
    stopwatch::Stopwatch,
    threads::Threads,
    window::Thread,
};
use crate::{
    code::{Code, SiteId, Stepper},
    judge::{Moment, Tables},
    linux::{Event, Kernel, ThreadId},
    load::root,
    model::{Options, Program, program::Signal},
    oracle::{Oracle, Pass, Position, Scene},
    tracee::{
        Tracee,
        unicorn::{Machine, STACK},
    },
};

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
    gait: Gait,
    /// Only `--distinct` keeps these.
    repeats: Option<Repeats>,
    stopwatch: Stopwatch,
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
        let start = (guest.stepper.pc, guest.entry);
        let process =
            program.launch.as_ref().map(|it| Process::new(it, start, &mut guest.stepper.code));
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
        let mut gait = Gait::default();
        gait.is_fixed = process.is_none() || panel.awaits_places();
        let stopwatch = panel.stopwatch(options);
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
            gait,
            repeats: options.distinct.then(Repeats::default),
            stopwatch,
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
            } else if let Some(end) = self.stride(guest)? {
                end
            } else {
                guest.run(|machine, code, now, kernel| self.stop(machine, code, now, kernel))?
            };
            match end {
                End::Paused if self.panel.is_dismissed() => return Ok(None),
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

    #[inline(always)]
    fn stop(
        &mut self,
        tracee: &Machine,
        code: &mut Code,
        Position { site: mut id, sp }: Position,
        kernel: &mut Option<Kernel>,
    ) -> Next {
        let is_watched = code.sites[id].watched;
        if is_watched {
            id = self.revise(tracee, code, id)?;
        }
        let now = Position { site: id, sp };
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
        let (is_selected, context) = (code.sites[id].selected, &self.threads.running.context);
        let mut is_judged = is_selected && context.can_judge();
        if let Some(repeats) = self.repeats.as_mut().filter(|_| is_judged) {
            let marks = self.marked.as_ref().map(|marked| marked.marks.latest().into());
            is_judged = !repeats.includes(id, marks.unwrap_or_else(|| context.call_site()));
        }
        if self.budget.stops == self.budget.checkpoint || context.depth() > self.depth_limit {
            self.checkpoint(tracee, code, now, is_judged)?;
        }
        if self.panel.is_passing() {
            self.budget.count(is_judged);
            return ControlFlow::Continue(());
        }
        self.last = Some(now);
        if !is_judged
            && is_selected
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
        let cycles = self.stopwatch.time(site, now.sp, tracee);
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
        self.budget.count(is_judged);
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
        ControlFlow::Continue(code.arrive(pc, tracee))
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
        now: Position,
        is_judged: bool,
    ) -> Next {
        let (generation, depth) = (code.symbols.generation(), self.threads.running.context.depth());
        let (id, process) = (now.site, code.symbols.process());
        if self.attached.replace(generation) != Some(generation) {
            self.tables = Tables::default();
            self.panel.attach(process);
        }
        self.panel.keep_pace(self.budget.stops, (code.sites[id].pc, now.sp));
        if !self.budget.allows_stop(is_judged) {
            let (limit, place) = (self.options.max_stops, code.describe(id, tracee));
            fail(Error::TooManyStops { limit, place })
        } else if depth > MAX_DEPTH {
            fail(Error::at(id, Cause::TooDeep(MAX_DEPTH), code, tracee))
        } else if self.panel.is_dismissed() || self.panel.is_helper() && depth > self.depth_limit {
            // A helper must not keep the leader from its rehearsal.
            ControlFlow::Break(None)
        } else if depth > self.depth_limit {
            self.depth_limit = MAX_DEPTH;
            let options = Options { progress: None, ..self.options.clone() };
            let rehearsal =
                run(self.program, &options, Panel::default(), self.oracle.pass.clone(), self.known);
            // A run that gets as far as exiting is worth making, whatever its status.
            let exits = self.process.is_some() && rehearsal.exit_status.is_some();
            rehearsal.error.filter(|_| !exits).map_or(ControlFlow::Continue(()), fail)
        } else {
            ControlFlow::Continue(())
        }
    }
}
