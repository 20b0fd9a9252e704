//! The program's code as a run meets it: each address is decoded and looked up once.

mod coverage;
pub mod cycles;
mod decode;
pub(crate) mod execute;
mod symbols;
mod text;
pub(crate) mod unjudged;

use cycles::Cycles;
use decode::{Decoder, MAX_LENGTH};
pub(crate) use decode::{Flow, Instruction, Special};
use rustc_hash::FxHashMap;
pub(crate) use symbols::{FunctionId, Symbols};
use unwind_core::Arch;

use crate::{
    model::{Options, program::Mark},
    tracee::unicorn::Memory,
};

/// An index into the sites of a [`Code`], in the order in which they were first reached.
pub(crate) type SiteId = usize;

/// An instruction of a function, which control has reached.
pub(crate) struct Site {
    pub(crate) pc: u64,
    pub(crate) instruction: Instruction,
    pub(crate) function: FunctionId,
    /// Whether the merged view shows that function.
    pub(crate) native: bool,
    /// Whether the options ask for its stops to be judged.
    pub(crate) selected: bool,
    pub(crate) marks: Box<[Mark]>,
    /// The indices of the revisions that take effect here.
    pub(crate) revisions: Box<[usize]>,
    pub(crate) stops: u64,
    pub(crate) cycles: Cycles,
    bytes: [u8; MAX_LENGTH],
    /// Whether the program may have changed its bytes since they were decoded.
    mutable: bool,
    /// The site that came next last time, which saves most look-ups.
    successor: Option<(u64, SiteId)>,
}

pub(crate) struct Code<'p> {
    pub(crate) symbols: Symbols<'p>,
    pub(crate) sites: Vec<Site>,
    options: &'p Options,
    decoder: Decoder,
    current: FxHashMap<u64, SiteId>,
    /// Sites from before a revision, which are taken up again if their function is still there.
    retired: FxHashMap<(u64, FunctionId), SiteId>,
}

impl<'p> Code<'p> {
    pub(crate) fn new(
        arch: Arch,
        symbols: Symbols<'p>,
        options: &'p Options,
    ) -> Result<Self, capstone::Error> {
        let (current, retired) = Default::default();
        let decoder = Decoder::new(arch)?;
        Ok(Self { symbols, sites: Vec::new(), options, decoder, current, retired })
    }

    /// The site at `pc`, where control has come from `previous`.
    #[inline]
    pub(crate) fn arrive(&mut self, previous: Option<SiteId>, pc: u64, memory: &Memory) -> SiteId {
        let id = match previous.and_then(|previous| self.sites[previous].successor) {
            Some((expected, id)) if expected == pc => id,
            _ => {
                let id = self.current.get(&pc).copied().unwrap_or_else(|| self.add(pc, memory));
                if let Some(previous) = previous {
                    self.sites[previous].successor = Some((pc, id));
                }
                id
            }
        };
        if self.sites[id].mutable {
            self.refresh(id, memory);
        }
        id
    }

    /// Decodes a site again if the program has rewritten it.
    fn refresh(&mut self, id: SiteId, memory: &Memory) {
        let site = &self.sites[id];
        let length = usize::from(site.instruction.length);
        if memory.read_some(site.pc, &mut [0; MAX_LENGTH][..length]) != &site.bytes[..length] {
            (self.sites[id].instruction, self.sites[id].bytes) = self.decode(site.pc, memory);
        }
    }

    fn decode(&self, pc: u64, memory: &Memory) -> (Instruction, [u8; MAX_LENGTH]) {
        let mut bytes = [0; MAX_LENGTH];
        let instruction = self.decoder.decode(memory.read_some(pc, &mut bytes), pc);
        (instruction.unwrap_or_else(|| self.decoder.unknown()), bytes)
    }

    #[cold]
    fn add(&mut self, pc: u64, memory: &Memory) -> SiteId {
        let function = self.symbols.find(pc).unwrap_or_else(|| {
            self.symbols.add_unnamed(memory.block(pc).unwrap_or(pc..pc.saturating_add(1)))
        });
        let id = self.retired.remove(&(pc, function)).unwrap_or_else(|| {
            self.sites.push(self.site(pc, function, memory));
            self.sites.len() - 1
        });
        self.current.insert(pc, id);
        id
    }

    fn site(&self, pc: u64, id: FunctionId, memory: &Memory) -> Site {
        let function = self.symbols.function(id);
        let is_in = |names: &[String]| names.iter().any(|name| function.is_called(name));
        let Options { only, skip, .. } = self.options;
        let revisions = self.symbols.program().revisions.iter().enumerate();
        let (instruction, bytes) = self.decode(pc, memory);
        Site {
            pc,
            instruction,
            function: id,
            native: function.native,
            selected: (only.is_empty() || is_in(only)) && !is_in(skip),
            marks: function.marks.iter().filter(|(at, _)| *at == pc).map(|mark| mark.1).collect(),
            revisions: revisions.filter(|(_, r)| r.at == pc).map(|(index, _)| index).collect(),
            stops: 0,
            cycles: Cycles::ZERO,
            bytes,
            mutable: memory.access(pc).is_some_and(|access| access.write),
            successor: None,
        }
    }

    /// Applies the program's revision with this index.
    pub(crate) fn revise(&mut self, index: usize) {
        self.symbols.revise(index);
        self.sites.iter_mut().for_each(|site| site.successor = None);
        for (pc, id) in self.current.drain() {
            self.retired.insert((pc, self.sites[id].function), id);
        }
    }

    /// Takes note of code that has become writable.
    pub(crate) fn protection_changed(&mut self, memory: &Memory) {
        for site in &mut self.sites {
            site.mutable |= memory.access(site.pc).is_none_or(|access| access.write);
        }
    }

    pub(crate) fn text(&self, site: &Site, memory: &Memory) -> String {
        self.symbols.disassemble(&site.instruction, site.pc, memory)
    }

    /// The text and the length of the instruction at `pc`, whether or not it has run.
    pub(crate) fn disassemble(&self, pc: u64, memory: &Memory) -> Option<(String, u8)> {
        let instruction = self.decoder.decode(memory.read_some(pc, &mut [0; MAX_LENGTH]), pc)?;
        Some((self.symbols.disassemble(&instruction, pc, memory), instruction.length))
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
    pub(crate) fn describe(&self, id: SiteId, memory: &Memory) -> String {
        let site = &self.sites[id];
        let name = &self.symbols.function(site.function).name;
        format!("{name}+{} (`{}`)", self.offset(site), self.text(site, memory))
    }
}
