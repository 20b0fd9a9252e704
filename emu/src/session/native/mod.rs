//! Judges a program on the host's processor. It runs at full speed, but for the threads that are in
//! the window, which are stepped.

mod mappings;
mod signals;
mod stops;
mod streams;

use std::{collections::BTreeSet, ops::Range, path::PathBuf};

use mappings::Mappings;
use nix::sys::resource::{Resource, getrlimit};
use rustc_hash::FxHashMap;
use streams::Streams;

use super::{
    boot::code_map,
    doubts::Doubts,
    ending::Ending,
    error::Error,
    generated::Generated,
    limits::Budget,
    panel::Panel,
    passes::{Knowledge, Trails},
    process::Process,
    repeats::Repeats,
    stop_loop::Summary,
    stopwatch::Stopwatch,
    threads::Threads,
};
use crate::{
    code::Code,
    judge::Tables,
    linux::{self, Record, Signal, ThreadId},
    model::{Keep, Launch, Options, Program},
    oracle::{Context, Oracle, Pass},
    tracee::{
        Tracee,
        ptrace::{Event, Pid, Thread, Traced},
    },
};

/// Linux leaves at least this much room for the first thread's stack.
const LARGEST_STACK: u64 = 128 << 20;
/// How far a new thread's first instructions may pop.
const HEAD_ROOM: u64 = 64;

/// What is kept of a thread beside its context.
struct Gait {
    id: ThreadId,
    stack: Range<u64>,
    /// The key of its context, while it is stepped.
    key: Option<u64>,
    /// How many contexts it has had, and how many stops the latest.
    contexts: u32,
    stops: usize,
    last_pc: Option<u64>,
}

struct Session<'a, 's, 'p> {
    options: &'p Options,
    panel: Panel<'a, 's>,
    oracle: Oracle<'p>,
    known: &'p Knowledge,
    code: Code,
    process: Process<'p>,
    mappings: Mappings,
    generated: Generated<'p>,
    threads: Threads<'p>,
    gaits: FxHashMap<Pid, Gait>,
    thread_count: u32,
    /// The first instruction of the process and that of the program, which have no caller.
    starts: [u64; 2],
    /// The generation of the modules that the unwinders were last told of.
    attached: Option<u64>,
    tables: Tables,
    doubts: Doubts,
    repeats: Option<Repeats>,
    stopwatch: Stopwatch,
    budget: Budget<'p>,
    trails: Trails,
}

pub(super) fn run(
    (program, launch): (&Program, &Launch),
    options: &Options,
    panel: Panel<'_, '_>,
    pass: (Pass, &Knowledge),
) -> Summary {
    let run = || {
        let (streams, command) = Streams::open(launch)?;
        let mut traced = Traced::spawn(command)?;
        let mut session = Session::new((program, launch), options, panel, pass, &traced)?;
        let end = session.run(&mut traced);
        traced.kill();
        Ok(session.finish(end, streams, &traced.thread(traced.process())))
    };
    run().unwrap_or_else(|error| Summary { error: Some(error), ..Summary::default() })
}

impl Gait {
    fn new(id: ThreadId, stack: Range<u64>) -> Self {
        Self { id, stack, key: None, contexts: 0, stops: 0, last_pc: None }
    }
}

impl<'a, 's, 'p> Session<'a, 's, 'p> {
    fn new(
        (program, launch): (&'p Program, &'p Launch),
        options: &'p Options,
        panel: Panel<'a, 's>,
        (pass, known): (Pass, &'p Knowledge),
        traced: &Traced,
    ) -> Result<Self, Error> {
        let (first, mut code) = (traced.thread(traced.process()), code_map(program, options)?);
        let process = Process::new(launch, (first.pc, traced.entry()?), &mut code);
        let oracle = Oracle {
            program,
            views: panel.views(),
            saved: panel.registers(&program.process, options),
            root: 0..u64::MAX,
            whole_stacks: options.whole_stacks,
            pass,
            hindsight: &known.hindsight,
        };
        let top = first.mapping(first.sp()).map_or(first.sp(), |mapping| mapping.range.end);
        let limit = getrlimit(Resource::RLIMIT_STACK).map_or(LARGEST_STACK, |limits| limits.0);
        let gait = Gait::new(ThreadId::MAIN, top - limit.min(LARGEST_STACK)..top);
        Ok(Self {
            options,
            stopwatch: panel.stopwatch(options),
            panel,
            threads: Threads::new(process.window.first_thread(oracle.context(0_u64, 0..0))),
            oracle,
            known,
            code,
            starts: [first.pc, process.entry],
            process,
            mappings: Mappings::new(launch),
            generated: Generated::new(&[]),
            gaits: FxHashMap::from_iter([(traced.process(), gait)]),
            thread_count: 1,
            attached: None,
            tables: Tables::default(),
            doubts: Doubts::default(),
            repeats: options.distinct.then(Repeats::default),
            budget: Budget::new(program, options),
            trails: Trails::default(),
        })
    }

    /// Runs until the process exits, which gives its status, or until a stop breaks.
    fn run(&mut self, traced: &mut Traced) -> Result<Option<u8>, Error> {
        self.map(0..u64::MAX, traced.process(), traced)?;
        self.plant(traced)?;
        loop {
            let (id, event) = traced.next()?;
            let Some(gait) = self.gaits.get(&id) else { continue };
            if gait.id != self.threads.running.id {
                self.threads.switch(gait.id);
            }
            match event {
                Event::Stopped => {
                    let tracee = traced.thread(id);
                    let is_watched = self.code.is_watched(tracee.pc);
                    if self.stop(id, &tracee)?.is_break() {
                        return Ok(None);
                    } else if is_watched {
                        self.plant(traced)?;
                    }
                    traced.resume(id, self.gaits[&id].key.is_some())?;
                }
                Event::InHandler => self.enter_handler(id, &traced.thread(id))?,
                Event::Resumed => self.leave_handler(&traced.thread(id))?,
                Event::Started(child, stack) => {
                    self.start(id, (child, stack), &traced.thread(child))
                }
                Event::Unmapped(range) => self.unmap(range),
                Event::Protected(range, is_code) => {
                    self.protect((range, is_code), id, traced)?;
                    self.plant(traced)?;
                }
                Event::Opened(path, file) => self.mappings.note_open(path, file),
                Event::Ended => {
                    self.process.window.leave(None, &mut self.threads.running);
                    self.threads.end();
                    self.gaits.remove(&id);
                }
                Event::Exited(status) => return Ok(Some(status)),
                Event::Killed(number) => {
                    let signal = Signal::new(number as u64).expect("Linux has 64 signals");
                    return Err(linux::Error::Killed(signal).into());
                }
            }
        }
    }

    /// Puts a breakpoint wherever something is due.
    fn plant(&self, traced: &mut Traced) -> Result<(), Error> {
        let Process { window, entry, has_entered, .. } = &self.process;
        let all = window.watched().chain(self.generated.watched());
        let all: BTreeSet<_> = all.chain((!has_entered).then_some(*entry)).collect();
        Ok(traced.set_breakpoints(&all)?)
    }

    /// A thread that starts in the window is followed from its first instruction.
    fn start(&mut self, parent: Pid, (child, start): (Pid, Option<u64>), tracee: &Thread<'_>) {
        self.thread_count += 1;
        let (id, sp) = (ThreadId::nth(self.thread_count), tracee.sp());
        let start =
            start.or_else(|| Some(tracee.mapping(sp.wrapping_sub(1))?.range.start)).unwrap_or(sp);
        self.gaits.insert(child, Gait::new(id, start..sp.saturating_add(HEAD_ROOM)));
        let is_stepped = self.gaits[&parent].key.is_some();
        let context = if is_stepped { self.begin_stepping(child) } else { self.no_context() };
        self.threads.waiting.insert(id, self.threads.running.child(id, context));
    }

    /// Gives the context in which to follow the thread.
    fn begin_stepping(&mut self, id: Pid) -> Context<'p> {
        let gait = self.gaits.get_mut(&id).expect("the thread has just been heard of");
        let key = u64::from(gait.id.number()) << 32 | u64::from(gait.contexts);
        (gait.key, gait.stops, gait.last_pc) = (Some(key), 0, None);
        gait.contexts += 1;
        let mut context = self.oracle.context(key, gait.stack.clone());
        // The kernel knows better than we do where a stack ends.
        context.may_overflow = true;
        context.has_unseen_stacks =
            self.process.launch.from.as_ref().is_some_and(|it| it != "main");
        context
    }

    fn end_stepping(&mut self, id: Pid) {
        self.gaits.entry(id).and_modify(|gait| gait.key = None);
        self.threads.running.context = self.no_context();
    }

    /// What a free thread has.
    fn no_context(&self) -> Context<'p> {
        self.oracle.context(0_u64, 0..0)
    }

    /// The process is gone, and `tracee` has no memory.
    fn finish(
        mut self,
        end: Result<Option<u8>, Error>,
        streams: Streams,
        tracee: &Thread<'_>,
    ) -> Summary {
        self.budget.report(self.budget.stops);
        let (output, written) = streams.close();
        let exit_status = end.as_ref().ok().copied().flatten();
        let opened_files: Vec<_> = self.mappings.opened().collect();
        let record = Record {
            output: &output,
            tried: self.mappings.tried().collect(),
            opened: opened_files.iter().map(PathBuf::as_path).collect(),
            unknown_calls: Vec::new(),
        };
        let (process, threads, symbols) = (&self.process, &self.threads, &self.code.symbols);
        let ending = Ending { process, threads, last_fault: None, record, symbols };
        let end = (written.and(end), self.budget.stops);
        let (error, output) = ending.conclude(end, self.options, self.panel.subjects);
        let may_be_rerun = self.panel.observer.is_some()
            || self.panel.subjects.is_empty()
            || !matches!(self.oracle.pass, Pass::Hopeful);
        let error = error.map(|error| if may_be_rerun { error.of_rerun() } else { error });
        self.panel.judges.iter_mut().flatten().for_each(|judge| judge.finish(&self.code));
        let is_covered = self.panel.keeps_score() && self.options.keep != Keep::Verdicts;
        Summary {
            is_whole: exit_status.is_some() && error.is_none(),
            error,
            output,
            unjudged: self.doubts.into_report(&self.code.symbols),
            repeats: self.repeats.map_or(0, |repeats| repeats.count),
            functions: if is_covered { self.code.into_coverage(tracee) } else { Vec::new() },
            exit_status,
            threads: Some(self.thread_count),
            modules: self.process.modules.names(),
            opened_files,
            trails: self.trails,
            ..Summary::default()
        }
    }
}
