//! What is at an address, now. Each instruction is decoded and looked up once.
//!
//! The map owns what it knows, and learns of changes through [`Event`]s.

mod blocks;
mod by_start;
mod corrections;
mod coverage;
pub mod cycles;
mod decode;
mod encodings;
mod logs;
mod names;
mod operands;
mod shift;
mod stepper;
mod strides;
mod symbols;
mod text;

use std::{collections::BTreeSet, ops::Range};

pub(crate) use blocks::{Block, Note};
use cycles::Cycles;
use decode::{Decoder, MAX_LENGTH};
pub(crate) use decode::{Flow, Instruction};
pub(crate) use logs::{CodeLog, CodeName};
pub(crate) use names::ANY_TIER;
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use shift::signed;
pub(crate) use stepper::{Fault, Pause, Stepper};
pub(crate) use strides::{Drift, Follower};
pub(crate) use symbols::{FunctionId, Symbols};
use unwind_core::Module;

use crate::{
    model::{
        Options,
        program::{Function, Mark},
    },
    tracee::Tracee,
};

/// An index into the sites of a [`Code`], in the order in which they were first reached.
pub(crate) type SiteId = usize;

/// A change to the code of a running program.
pub(crate) enum Event {
    /// A module has come, which unwinders are to be told of.
    Mapped(Module),
    /// The modules and functions that start in this range are gone.
    Unmapped(Range<u64>),
    /// These functions have come.
    Added(Vec<Function>),
    /// Generated code has this name from now on, in place of any other.
    Named(Function),
    /// The bytes in this range, or the right to write them, may have changed.
    Changed(Range<u64>),
}

/// An instruction of a function, which control has reached. Other bytes there are another site.
pub(crate) struct Site {
    pub(crate) pc: u64,
    pub(crate) instruction: Instruction,
    pub(crate) function: FunctionId,
    /// Whether the merged view shows that function.
    pub(crate) native: bool,
    /// Whether the options ask for its stops to be judged.
    pub(crate) selected: bool,
    /// Whether [`Code::watch`] has been called with its address.
    pub(crate) watched: bool,
    pub(crate) marks: Box<[Mark]>,
    pub(crate) stops: u64,
    pub(crate) cycles: Cycles,
    /// The instruction's bytes, then zeros.
    bytes: [u8; MAX_LENGTH],
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Fixed,
    /// The program can rewrite it at any time.
    Mutable,
    /// Something else may be at its address.
    Retired,
}

const FIRST_RECENT: usize = 1 << 12;

pub(crate) struct Code {
    pub(crate) symbols: Symbols,
    pub(crate) sites: Vec<Site>,
    only: Vec<String>,
    skip: Vec<String>,
    decoder: Decoder,
    current: FxHashMap<u64, SiteId>,
    /// Some of the same by the low bits of their addresses, which saves nearly every look-up. Its
    /// length is a power of two.
    recent: Vec<u32>,
    /// The keys of `current`, in order.
    addresses: BTreeSet<u64>,
    /// Each is taken up again if the same instruction of the same function comes back.
    retired: FxHashMap<(u64, FunctionId, [u8; MAX_LENGTH]), SiteId>,
    watched: FxHashSet<u64>,
    /// While anyone holds on to sites, the ranges in which they may no longer.
    disturbed: Option<Vec<Range<u64>>>,
}

impl Code {
    pub(crate) fn new(symbols: Symbols, options: &Options) -> Result<Self, capstone::Error> {
        Ok(Self {
            decoder: Decoder::new(symbols.process().arch)?,
            symbols,
            sites: Vec::new(),
            only: options.only.clone(),
            skip: options.skip.clone(),
            current: FxHashMap::default(),
            recent: vec![0; FIRST_RECENT],
            addresses: BTreeSet::new(),
            retired: FxHashMap::default(),
            watched: FxHashSet::default(),
            disturbed: None,
        })
    }

    pub(crate) fn apply(&mut self, event: Event) {
        match event {
            Event::Mapped(module) => {
                self.disturb(module.range.clone());
                self.symbols.map(module);
            }
            Event::Unmapped(range) => {
                let covered = self.symbols.unmap(&range);
                self.disturb(covered);
            }
            Event::Added(functions) => {
                functions.iter().for_each(|function| self.disturb(function.range.clone()));
                self.symbols.add(functions);
            }
            Event::Named(function) => {
                self.disturb(function.range.clone());
                self.symbols.name_generated(function);
            }
            Event::Changed(range) => self.disturb(range),
        }
    }

    /// Marks whatever instruction is at `pc`, now or later.
    pub(crate) fn watch(&mut self, pc: u64) {
        self.watched.insert(pc);
        self.disturbed.iter_mut().for_each(|all| all.push(pc..pc.saturating_add(1)));
        if let Some(&id) = self.current.get(&pc) {
            self.sites[id].watched = true;
        }
    }

    pub(crate) fn is_watched(&self, pc: u64) -> bool {
        self.watched.contains(&pc)
    }

    /// The site at `pc`, where control is.
    #[inline(always)]
    pub(crate) fn arrive(&mut self, pc: u64, tracee: &impl Tracee) -> SiteId {
        let id = self.recent[pc as usize & (self.recent.len() - 1)] as usize;
        match self.sites.get(id) {
            Some(site) if site.pc == pc && site.state == State::Fixed => id,
            _ => self.find(pc, tracee),
        }
    }

    #[inline(never)]
    fn find(&mut self, pc: u64, tracee: &impl Tracee) -> SiteId {
        let id = match self.current.get(&pc).copied() {
            Some(id) if self.sites[id].state == State::Fixed || self.is_intact(id, tracee) => id,
            _ => self.add(pc, tracee),
        };
        if self.recent.len() < 4 * self.sites.len() {
            self.recent.resize(2 * self.recent.len(), 0);
        }
        let last = self.recent.len() - 1;
        self.recent[pc as usize & last] = id as u32;
        id
    }

    fn is_intact(&self, id: SiteId, tracee: &impl Tracee) -> bool {
        let site = &self.sites[id];
        let length = usize::from(site.instruction.length);
        tracee.read_some(site.pc, &mut [0; MAX_LENGTH][..length]) == &site.bytes[..length]
    }

    fn disturb(&mut self, range: Range<u64>) {
        self.disturbed.iter_mut().for_each(|all| all.push(range.clone()));
        self.retire(range);
    }

    fn retire(&mut self, range: Range<u64>) {
        let inside = self.addresses.range(range.start..).take_while(|&&pc| pc < range.end);
        for pc in inside.copied().collect::<Vec<_>>() {
            self.addresses.remove(&pc);
            if let Some(id) = self.current.remove(&pc) {
                let site = &mut self.sites[id];
                site.state = State::Retired;
                self.retired.insert((pc, site.function, site.bytes), id);
            }
        }
    }

    #[cold]
    fn add(&mut self, pc: u64, tracee: &dyn Tracee) -> SiteId {
        if self.current.contains_key(&pc) {
            self.retire(pc..pc.saturating_add(1));
        }
        let mapping = tracee.mapping(pc);
        let is_mutable = mapping.as_ref().is_some_and(|mapping| mapping.is_mutable);
        let function = self.symbols.find(pc).unwrap_or_else(|| {
            self.symbols.add_unnamed(mapping.map_or(pc..pc.saturating_add(1), |found| found.range))
        });
        let mut bytes = [0; MAX_LENGTH];
        let instruction = self.decoder.decode(tracee.read_some(pc, &mut bytes), pc);
        let instruction = instruction.unwrap_or_else(|| self.decoder.unknown(bytes[0]));
        bytes[instruction.length.into()..].fill(0);

        let id = self.retired.remove(&(pc, function, bytes)).unwrap_or_else(|| {
            self.sites.push(self.site(pc, function, instruction, bytes));
            self.sites.len() - 1
        });
        let site = &mut self.sites[id];
        site.state = if is_mutable { State::Mutable } else { State::Fixed };
        site.watched = self.watched.contains(&pc);
        self.current.insert(pc, id);
        self.addresses.insert(pc);
        id
    }

    fn site(
        &self,
        pc: u64,
        id: FunctionId,
        instruction: Instruction,
        bytes: [u8; MAX_LENGTH],
    ) -> Site {
        let function = self.symbols.function(id);
        let is_in = |names: &[String]| names.iter().any(|name| self.symbols.answers_to(id, name));
        Site {
            pc,
            instruction,
            function: id,
            native: function.native,
            selected: (self.only.is_empty() || is_in(&self.only)) && !is_in(&self.skip),
            watched: false,
            marks: function.marks.iter().filter(|(at, _)| *at == pc).map(|mark| mark.1).collect(),
            stops: 0,
            cycles: Cycles::ZERO,
            bytes,
            state: State::Retired,
        }
    }

    pub(crate) fn text(&self, site: &Site, tracee: &dyn Tracee) -> String {
        self.symbols.disassemble(&site.instruction, site.pc, tracee)
    }

    /// The text and the length of the instruction at `pc`, whether or not it has run.
    pub(crate) fn disassemble(&self, pc: u64, tracee: &dyn Tracee) -> Option<(String, u8)> {
        let instruction = self.decoder.decode(tracee.read_some(pc, &mut [0; MAX_LENGTH]), pc)?;
        Some((self.symbols.disassemble(&instruction, pc, tracee), instruction.length))
    }

    /// The instructions that start in `range`, with their addresses.
    fn instructions(
        &self,
        range: Range<u64>,
        tracee: &impl Tracee,
    ) -> impl Iterator<Item = (u64, Instruction)> {
        let mut bytes = vec![0; (range.end - range.start) as usize + MAX_LENGTH];
        let length = tracee.read_some(range.start, &mut bytes).len();
        let mut next = range.start;
        std::iter::from_fn(move || {
            let rest =
                bytes.get((next - range.start) as usize..length).filter(|_| next < range.end)?;
            let (pc, first) = (next, *rest.first()?);
            let instruction = self.decoder.decode(rest, pc);
            let instruction = instruction.unwrap_or_else(|| self.decoder.unknown(first));
            next += u64::from(instruction.length);
            Some((pc, instruction))
        })
    }

    /// Whether `pc` is the return address of a call that has run.
    pub(crate) fn follows_call(&self, pc: u64) -> bool {
        (1..=MAX_LENGTH as u8).any(|length| {
            let site = self.current.get(&pc.wrapping_sub(length.into()));
            let instruction = site.map(|&id| &self.sites[id].instruction);
            instruction.is_some_and(|call| call.flow == Flow::Call && call.length == length)
        })
    }

    /// The distance of `site` from the start of its function.
    pub(crate) fn offset(&self, site: &Site) -> u64 {
        site.pc - self.symbols.function(site.function).range.start
    }

    /// ``main+12 (`pop rbp`)``, for an error message.
    pub(crate) fn describe(&self, id: SiteId, tracee: &dyn Tracee) -> String {
        let site = &self.sites[id];
        let name = &self.symbols.function(site.function).name;
        format!("{name}+{} (`{}`)", self.offset(site), self.text(site, tracee))
    }
}
