//! Runs the guest a block at a time, for code at which nobody stops. That is several times faster.
//!
//! Each block is decoded once, and only the instructions that Unicorn cannot be left get a hook.

use std::ops::{ControlFlow, Range};

use super::{
    Code, Fault, Flow, Pause, Stepper, by_start::ByStart, decode::Special, stepper::is_needed,
};
use crate::tracee::{
    Tracee,
    unicorn::{Machine, Pace},
};

/// Instructions in a row, of which only the last can branch.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub(crate) start: u64,
    pub(crate) end: u64,
    pub(crate) instructions: u32,
    /// That of the last instruction.
    pub(crate) flow: Flow,
    pub(crate) note: Note,
}

/// What the caller of [`Stepper::dash`] has found out about a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Note {
    Unseen,
    Ordinary,
    /// It is the start of a function that the caller looks out for.
    Watched,
    /// A run that would not end has been here.
    Endless,
}

enum Exit<B> {
    Stopped(B),
    TurnOver,
    NeedsHooks(Vec<u64>),
    Special(Special),
}

/// Adds a block and gives its index. The error is the instructions that need a hook before it can run.
#[cold]
fn scan(
    range: Range<u64>,
    blocks: &mut ByStart<Block>,
    code: &Code,
    machine: &Machine,
) -> Result<usize, Vec<u64>> {
    let Range { start, end } = range;
    let mut block = Block { start, end, instructions: 0, flow: Flow::Next, note: Note::Unseen };
    let mut special = Vec::new();
    for (pc, instruction) in code.instructions(range, machine) {
        special.extend(instruction.special.map(|_| pc));
        (block.instructions, block.flow) = (block.instructions + 1, instruction.flow);
    }
    // One that the program can rewrite at any time is scanned each time.
    let is_mutable = machine.mapping(start).is_some_and(|mapping| mapping.is_mutable);
    let index = blocks.insert(start..if is_mutable { start } else { end }, block);
    special.retain(|&pc| !machine.is_singled_out(pc));
    if special.is_empty() { Ok(index) } else { Err(special) }
}

impl Stepper {
    /// Runs from the pc, and calls `step` before each block. After a system call or a correction,
    /// the rest of a block is a block again.
    pub(crate) fn dash<B>(
        &mut self,
        mut step: impl FnMut(&Code, &mut Block) -> ControlFlow<B>,
    ) -> Pause<B> {
        // A correction may leave its instruction to Unicorn after all.
        let mut handed_back = None;
        loop {
            if self.catch_up(Pace::Blocks).is_err() {
                return Pause::CannotStart;
            }
            let Self { machine, code, pc, instructions, turn_end, sender, blocks, .. } = self;
            let (machine, mut last, mut exit) = (&*machine, None, None);
            *sender = None;
            let result = machine.run(*pc, &mut |pc, size| {
                let reason = if size == 0 {
                    let id = code.arrive(pc, machine);
                    let is_due = handed_back.take() != Some(pc);
                    match code.sites[id].instruction.special {
                        Some(it) if is_due && is_needed(it, machine) => Exit::Special(it),
                        _ => return ControlFlow::Continue(()),
                    }
                } else if *instructions >= *turn_end && last.is_some_and(|it| it != Flow::Repeat) {
                    Exit::TurnOver
                } else {
                    let range = pc..pc + u64::from(size);
                    let found = match blocks.find(&range) {
                        Some(index) => Ok(index),
                        None => scan(range, blocks, code, machine),
                    };
                    match found.map(|index| &mut blocks[index]) {
                        Ok(block) => match step(code, block) {
                            ControlFlow::Break(reason) => Exit::Stopped(reason),
                            ControlFlow::Continue(()) => {
                                *instructions += u64::from(block.instructions);
                                last = Some(block.flow);
                                return ControlFlow::Continue(());
                            }
                        },
                        Err(special) => Exit::NeedsHooks(special),
                    }
                };
                exit = Some((pc, reason));
                ControlFlow::Break(())
            });
            self.pc = exit.as_ref().map_or_else(|| self.machine.pc(), |exit| exit.0);
            let site = |this: &mut Self| this.code.arrive(this.pc, &this.machine);
            match exit.map(|exit| exit.1) {
                Some(Exit::Stopped(reason)) => return Pause::Stopped(reason),
                Some(Exit::TurnOver) => return Pause::TurnOver,
                Some(Exit::NeedsHooks(special)) => {
                    if special.into_iter().any(|pc| self.machine.single_out(pc).is_err()) {
                        return Pause::CannotStart;
                    }
                }
                Some(Exit::Special(special)) => {
                    let (pc, id) = (self.pc, site(self));
                    match self.stand_in(special, id) {
                        Ok(None) => handed_back = (self.pc == pc).then_some(pc),
                        Ok(Some(pause)) => return pause,
                        Err(fault) => return Pause::Fault(id, fault),
                    }
                }
                None => {
                    return Pause::Fault(
                        site(self),
                        result.map_or_else(Fault::from, |()| Fault::Halts),
                    );
                }
            }
        }
    }
}
