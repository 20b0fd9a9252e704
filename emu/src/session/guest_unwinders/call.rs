//! Runs one walk until it returns, or until it is clear that it never will.

use std::ops::ControlFlow;

use unwind_core::{CodeAddress, Location, Register};

use super::Interrupted;
use crate::{
    code::{Block, Fault, Flow, Note, Pause, SiteId, Stepper, Symbols},
    linux::{self, Awaited, Checkpoint, Kernel, ThreadId, Turn},
    tracee::Tracee,
};

/// A walk may take this many instructions for each frame that it has room for.
const PER_FRAME: u64 = 40_000;
/// Where an earlier walk would not end, one is given up after this many, or after twice the longest
/// walk that has ended.
const LEAST_PATIENCE: u64 = 10_000;
/// What a system call or a spin hint counts for.
const PAUSE: u64 = 200;
/// Other threads get a turn after this many, in case the walk is spinning on a lock of theirs.
const FIRST_TURN: u64 = 200_000;
/// They may run for this many while it waits.
const MOST_WAITED: u64 = 1_000_000;
const MOST_CALLERS: usize = 12;

const ALLOCATOR: [&str; 7] =
    ["malloc", "calloc", "realloc", "free", "memalign", "aligned_alloc", "posix_memalign"];

pub(super) enum Trouble {
    Crash(String),
    /// It waits for another thread, which is still running.
    Contended,
}

/// Why the twin stops at a block.
enum Stop {
    Returned,
    Endless,
}

/// What has been seen of the walk.
#[derive(Default)]
struct Trail {
    /// The return address of each unfinished call, outermost first.
    calls: Vec<u64>,
    previous: Option<Block>,
    spent: u64,
    /// `calls`, and then the allocator's function.
    allocation: Option<Vec<u64>>,
}

pub(super) struct Call<'a, 'i> {
    twin: &'a mut Stepper,
    at: &'a mut Interrupted<'i>,
    function: u64,
    home: u64,
    thread: ThreadId,
    limit: u64,
    patience: u64,
    /// Taken when the walk first needs the kernel.
    checkpoint: Option<Checkpoint>,
    trail: Trail,
    /// Its first fault, if a handler has taken that.
    fault: Option<String>,
}

impl Trail {
    #[inline(always)]
    fn enter(&mut self, block: &Block) {
        self.spent += u64::from(block.instructions);
        let Some(previous) = self.previous.replace(*block) else { return };
        match previous.flow {
            _ if previous.start < block.start && block.start < previous.end => {}
            Flow::Call => self.calls.push(previous.end),
            Flow::Return(_) if self.calls.last() == Some(&block.start) => drop(self.calls.pop()),
            Flow::Return(_) => {
                let depth = self.calls.iter().rposition(|&address| address == block.start);
                self.calls.truncate(depth.unwrap_or(self.calls.len()));
            }
            _ => {}
        }
    }
}

#[cold]
fn note(address: u64, symbols: &Symbols) -> Note {
    let function = symbols.find(address).map(|id| symbols.function(id));
    let name = function.filter(|function| function.range.start == address).map(|it| &it.name);
    let name = name.map(|name| name.trim_start_matches("__GI_").trim_start_matches("__libc_"));
    if name.is_some_and(|name| ALLOCATOR.contains(&name)) { Note::Watched } else { Note::Ordinary }
}

impl<'a, 'i> Call<'a, 'i> {
    /// The twin is at the unwinder's first instruction, and `home` is its return address.
    pub(super) fn new(
        twin: &'a mut Stepper,
        at: &'a mut Interrupted<'i>,
        home: u64,
        (capacity, longest): (usize, u64),
    ) -> Self {
        twin.turn_end = twin.instructions + FIRST_TURN;
        let (function, thread) = (twin.pc, at.kernel.running());
        let (limit, patience) = (PER_FRAME * capacity as u64, LEAST_PATIENCE.max(2 * longest));
        let (checkpoint, trail, fault) = Default::default();
        Self { twin, at, function, home, thread, limit, patience, checkpoint, trail, fault }
    }

    /// Gives what the function returns.
    pub(super) fn run(&mut self) -> Result<i32, Trouble> {
        loop {
            let turn = match self.dash() {
                Pause::Stopped(Stop::Returned) => {
                    return Ok(self.twin.machine.register(Register(0)) as i32);
                }
                Pause::Stopped(Stop::Endless) => {
                    let limit = self.limit;
                    return Err(self.crash(
                        self.twin.pc,
                        &format!("is where a walk does not end: the limit is {limit} instructions"),
                    ));
                }
                Pause::CannotStart => return Err(self.crash(self.twin.pc, "cannot be run")),
                Pause::Fault(site, fault) => self.fault(site, &fault).and(Ok(Turn::GoesOn))?,
                Pause::SystemCall(site) => self.system_call(site)?,
                Pause::Yield | Pause::TurnOver => Turn::IsOver,
            };
            self.trail.spent += PAUSE;
            if turn == Turn::IsOver {
                self.wait()?;
            }
        }
    }

    fn dash(&mut self) -> Pause<Stop> {
        let Self { twin, at, trail, .. } = self;
        let (home, limit, patience) = (self.home, self.limit, self.patience);
        let is_in_handler = self.fault.is_some();
        twin.dash(move |_, block| {
            // The handler of a fault returns to the same address, but from deeper down.
            if block.start == home && (!is_in_handler || trail.calls.pop() != Some(home)) {
                return ControlFlow::Break(Stop::Returned);
            }
            trail.enter(block);
            if block.note == Note::Ordinary && trail.spent <= limit {
                return ControlFlow::Continue(());
            }
            if block.note == Note::Unseen {
                block.note = note(block.start, &at.code.symbols);
            }
            if block.note == Note::Watched && trail.allocation.is_none() {
                trail.allocation = Some([&trail.calls[..], &[block.start]].concat());
            }
            if trail.spent > if block.note == Note::Endless { patience } else { limit } {
                block.note = Note::Endless;
                return ControlFlow::Break(Stop::Endless);
            }
            ControlFlow::Continue(())
        })
    }

    fn kernel(&mut self) -> (&mut Kernel, &mut Stepper) {
        if self.checkpoint.is_none() {
            self.checkpoint = Some(self.at.kernel.checkpoint());
            self.at.kernel.mask_for_sample();
        }
        (self.at.kernel, self.twin)
    }

    fn system_call(&mut self, site: SiteId) -> Result<Turn, Trouble> {
        let pc = self.twin.code.sites[site].pc;
        let (kernel, twin) = self.kernel();
        let has_thread = |kernel: &Kernel| kernel.has_thread(kernel.running());
        match kernel.system_call(twin) {
            Ok(Turn::Exits(_)) => Err(self.crash(pc, "ends the process")),
            Ok(_) if !has_thread(kernel) => Err(self.crash(pc, "ends the thread")),
            Ok(_) if kernel.is_aborting() => {
                Err(self.crash(pc, "sends SIGABRT: the unwinder aborts"))
            }
            Ok(turn) => Ok(turn),
            Err(error) => Err(self.crash(pc, &error.to_string())),
        }
    }

    /// An unwinder may guard its reads with a handler of its own. One of the program's would only
    /// report the crash.
    fn fault(&mut self, site: SiteId, fault: &Fault) -> Result<(), Trouble> {
        let pc = self.twin.code.sites[site].pc;
        let why = match (fault, self.trail.previous) {
            (Fault::Machine(crate::tracee::unicorn::MachineError::Fetch(_)), Some(last)) => {
                format!("{} {fault}{}", self.name(CodeAddress::Return(last.end)), self.callers())
            }
            _ => self.describe(pc, &fault.to_string()),
        };
        let (kernel, twin) = self.kernel();
        let handler = kernel.catch(fault, site, twin).then(|| kernel.fault_handler()).flatten();
        let module = |address| self.at.code.symbols.module_at(address).map(|it| it.range.start);
        let is_own = handler.is_some_and(|handler| module(handler) == module(self.function));
        let why = self.fault.get_or_insert(why).clone();
        let (kernel, twin) = self.kernel();
        match is_own.then(|| kernel.deliver(twin)) {
            Some(Ok(delivery)) => self.trail.calls.push(delivery.trampoline),
            _ => return Err(Trouble::Crash(why)),
        }
        self.trail.previous = None;
        Ok(())
    }

    /// Lets the other threads run, until the walk can go on.
    fn wait(&mut self) -> Result<(), Trouble> {
        let (thread, pc, start) = (self.thread, self.twin.pc, self.twin.instructions);
        let (kernel, twin) = self.kernel();
        let awaited = kernel.awaited_by(thread, twin);
        let is_hopeless =
            matches!(awaited, Some(Awaited::Lock(_, Some(holder))) if holder == thread);
        let mut is_stuck = is_hopeless;
        while !is_stuck {
            match kernel.next_turn(twin) {
                Ok(None) if kernel.running() == thread => {
                    self.trail.spent += self.twin.instructions - start;
                    return Ok(());
                }
                Ok(None) if twin.instructions - start < MOST_WAITED && take_turn(kernel, twin) => {}
                Err(linux::Error::Deadlock(_)) => is_stuck = true,
                _ => break,
            }
        }
        let words = match awaited {
            Some(Awaited::Lock(at, Some(_))) if is_hopeless => {
                format!(
                    "for the lock {}, which the interrupted thread holds",
                    self.at.modules.name_variable(at)
                )
            }
            Some(Awaited::Lock(at, None)) if !is_stuck => {
                format!(
                    "on the futex {}, and no other thread wakes it",
                    self.at.modules.name_variable(at)
                )
            }
            Some(awaited) if is_stuck => self.at.modules.describe(&awaited),
            _ => return Err(Trouble::Contended),
        };
        Err(Trouble::Crash(format!(
            "{} waits {words}{}",
            self.name(CodeAddress::Return(pc)),
            self.callers()
        )))
    }

    fn crash(&mut self, pc: u64, what: &str) -> Trouble {
        let printed = self
            .checkpoint
            .as_ref()
            .and_then(|_| self.at.kernel.record().output.last_lines().pop());
        let printed = printed.map(|line| format!(". It last printed: {line}")).unwrap_or_default();
        Trouble::Crash(self.describe(pc, what) + &printed)
    }

    /// ``helper+4 (`ldr x0, [x0]`) reads unmapped memory, under my_walk+20``.
    fn describe(&self, pc: u64, what: &str) -> String {
        let text = self.at.code.disassemble(pc, &self.twin.machine);
        let text = text.map(|(text, _)| format!(" (`{text}`)")).unwrap_or_default();
        format!("{}{text} {what}{}", self.name(CodeAddress::Interrupted(pc)), self.callers())
    }

    fn name(&self, address: CodeAddress) -> String {
        self.at.code.symbols.name(Location::Code(address), &self.twin.machine).to_string()
    }

    /// Innermost first. Of many, the outermost is kept.
    fn names(&self, calls: &[u64]) -> Vec<String> {
        let name = |&address| self.name(CodeAddress::Return(address));
        let mut names: Vec<_> = calls.iter().rev().take(MOST_CALLERS).map(name).collect();
        if calls.len() > MOST_CALLERS {
            names.extend(["...".into(), name(&calls[0])]);
        }
        names
    }

    fn callers(&self) -> String {
        let names = self.names(&self.trail.calls);
        if names.is_empty() { String::new() } else { format!(", under {}", names.join(" < ")) }
    }

    /// The calls by which it first reached the allocator.
    pub(super) fn allocation(&self) -> Option<Vec<String>> {
        let (function, calls) = self.trail.allocation.as_ref()?.split_last()?;
        let function = self.at.code.symbols.function_at(CodeAddress::Interrupted(*function))?;
        Some([vec![function.name.clone()], self.names(calls)].concat())
    }

    pub(super) fn spent(&self) -> u64 {
        self.trail.spent
    }

    pub(super) fn roll_back(self) {
        self.checkpoint.into_iter().for_each(|checkpoint| self.at.kernel.roll_back(checkpoint));
    }
}

/// Runs another thread for one turn. Says whether the process can go on.
fn take_turn(kernel: &mut Kernel, twin: &mut Stepper) -> bool {
    loop {
        match twin.dash(|_, _| ControlFlow::<()>::Continue(())) {
            Pause::Yield | Pause::TurnOver => return true,
            Pause::SystemCall(_) => match kernel.system_call(twin) {
                Ok(Turn::GoesOn) if twin.instructions < twin.turn_end => {}
                Ok(Turn::GoesOn | Turn::IsOver) => return true,
                _ => return false,
            },
            _ => return false,
        }
    }
}
