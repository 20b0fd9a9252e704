//! Runs the guest a block at a time, for code at which nobody stops. That is several times faster.
//!
//! Each block is decoded once, and only the instructions that Unicorn cannot be left get a hook.

use std::{
    collections::BTreeMap,
    ops::{ControlFlow, Range},
};

use rustc_hash::FxHashSet;

use super::{
    Code, Fault, Flow, Pause, Stepper,
    decode::{MAX_LENGTH, Special},
    stepper::is_needed,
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
    /// Whether the program can rewrite it at any time.
    is_mutable: bool,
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

#[derive(Default)]
pub(super) struct Blocks {
    /// One that may have changed has no size.
    all: Vec<Block>,
    by_start: BTreeMap<u64, u32>,
    /// Indices by the low bits of their starts, which saves nearly every look-up.
    recent: Vec<u32>,
    /// The instructions that have a hook.
    hooked: FxHashSet<u64>,
}

const RECENT: usize = 1 << 16;

enum Exit<B> {
    Stopped(B),
    TurnOver,
    NeedsHooks(Vec<u64>),
    Special(Special),
}

impl Blocks {
    pub(super) fn clear(&mut self) {
        if !self.all.is_empty() {
            *self = Self::default();
        }
    }

    pub(super) fn forget(&mut self, range: &Range<u64>) {
        for (&start, &index) in self.by_start.range(range.clone()) {
            self.all[index as usize].end = start;
        }
    }

    /// The error is the instructions that need a hook before the block can run.
    #[inline(always)]
    fn get(
        &mut self,
        range: Range<u64>,
        code: &Code,
        machine: &Machine,
    ) -> Result<&mut Block, Vec<u64>> {
        let mut index = self.recent.get(range.start as usize % RECENT).map_or(0, |&it| it as usize);
        if !self.all.get(index).is_some_and(|block| block.is_still(&range)) {
            index = self.find(range, code, machine)?;
        }
        Ok(&mut self.all[index])
    }

    #[cold]
    fn find(
        &mut self,
        range: Range<u64>,
        code: &Code,
        machine: &Machine,
    ) -> Result<usize, Vec<u64>> {
        let index = *self.by_start.entry(range.start).or_insert(self.all.len() as u32) as usize;
        self.recent.resize(RECENT, 0);
        self.recent[range.start as usize % RECENT] = index as u32;
        if self.all.get(index).is_some_and(|block| block.is_still(&range)) {
            return Ok(index);
        }
        let (block, mut special) = scan(range, code, machine);
        match self.all.get_mut(index) {
            Some(old) => *old = block,
            None => self.all.push(block),
        }
        special.retain(|&pc| self.hooked.insert(pc));
        if special.is_empty() { Ok(index) } else { Err(special) }
    }
}

impl Block {
    #[inline(always)]
    fn is_still(&self, range: &Range<u64>) -> bool {
        self.start == range.start && self.end == range.end && !self.is_mutable
    }
}

/// A block, and the addresses of its special instructions.
#[cold]
fn scan(Range { start, end }: Range<u64>, code: &Code, machine: &Machine) -> (Block, Vec<u64>) {
    let is_mutable = machine.mapping(start).is_some_and(|mapping| mapping.is_mutable);
    let mut block =
        Block { start, end, instructions: 0, flow: Flow::Next, note: Note::Unseen, is_mutable };
    let (mut special, mut buffer) = (Vec::new(), vec![0; (end - start) as usize + MAX_LENGTH]);
    let (mut bytes, mut pc) = (machine.read_some(start, &mut buffer), start);
    while let Some(&first) = bytes.first().filter(|_| pc < end) {
        let instruction = code.decoder.decode(bytes, pc);
        let instruction = instruction.unwrap_or_else(|| code.decoder.unknown(first));
        special.extend(instruction.special.map(|_| pc));
        (block.instructions, block.flow) = (block.instructions + 1, instruction.flow);
        bytes = bytes.get(instruction.length.into()..).unwrap_or_default();
        pc += u64::from(instruction.length);
    }
    (block, special)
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
            let (Self { machine, code, pc, instructions, turn_end, sender, blocks, .. }, mut exit) =
                (&mut *self, None);
            let (machine, mut last) = (&*machine, None);
            *sender = None;
            let result = machine.run(*pc, &mut |pc, size| {
                let reason = if size == 0 {
                    let id = code.arrive(None, pc, machine);
                    let is_due = handed_back.take() != Some(pc);
                    match code.sites[id].instruction.special {
                        Some(it) if is_due && is_needed(it, machine) => Exit::Special(it),
                        _ => return ControlFlow::Continue(()),
                    }
                } else if *instructions >= *turn_end && last.is_some_and(|it| it != Flow::Repeat) {
                    Exit::TurnOver
                } else {
                    match blocks.get(pc..pc + u64::from(size), code, machine) {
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
            let site = |this: &mut Self| this.code.arrive(None, this.pc, &this.machine);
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
