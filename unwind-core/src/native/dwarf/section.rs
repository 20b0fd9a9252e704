//! Finds the row for an address in one `.eh_frame` or `.debug_frame` section.

use alloc::{format, sync::Arc, vec::Vec};
use core::ops::Range;

use gimli::{
    BaseAddresses, CieOrFde, DebugFrame, EhFrame, EndianSlice, LittleEndian, RegisterRule,
    UnwindContext, UnwindContextStorage, UnwindSection, UnwindTableRow, Vendor,
};

use super::row::Origin;
use crate::native::table::Rule;
use crate::{Arch, CodeAddress, Module, Os, Process, UnwindError};

pub(super) type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// gimli's own storage allows only three nested `DW_CFA_remember_state`.
pub(crate) struct Storage;

impl UnwindContextStorage<usize> for Storage {
    type Rules = [(gimli::Register, RegisterRule<usize>); 128];
    type Stack = Vec<UnwindTableRow<usize, Self>>;
}

/// Scratch space for running call frame instructions.
pub(crate) type Context = UnwindContext<usize, Storage>;

#[derive(Clone, Copy)]
enum Flavor {
    EhFrame,
    DebugFrame,
}

/// One section of call frame information. Addresses inside it are as its file states them.
pub(crate) struct CallFrames {
    flavor: Flavor,
    data: Arc<[u8]>,
    bases: BaseAddresses,
    module_range: Range<u64>,
    bias: u64,
    arch: Arch,
    os: Os,
    /// Built at the first search. `.eh_frame_hdr` is not used: JIT code often has none.
    index: Option<Index>,
}

#[derive(Default)]
struct Index {
    /// What each FDE covers and its offset in the section, by address.
    entries: Vec<(Range<u64>, usize)>,
    /// Why some entries may be missing.
    damage: Option<gimli::Error>,
}

/// Evaluates `$body` with `$section` as whichever of gimli's two section types fits.
macro_rules! with_section {
    ($self:ident, $section:ident => $body:expr) => {
        with_section!($self, $section => $body, EhFrame, DebugFrame)
    };
    ($self:ident, $section:ident => $body:expr, $($flavor:ident),*) => {
        match $self.flavor {$(
            Flavor::$flavor => {
                let mut $section = $flavor::new(&$self.data, LittleEndian);
                $section.set_address_size(8);
                if $self.arch == Arch::Aarch64 {
                    $section.set_vendor(Vendor::AArch64);
                }
                $body
            }
        )*}
    };
}

impl CallFrames {
    pub fn eh_frame(process: &Process, module: &Module) -> Option<Self> {
        Self::new(Flavor::EhFrame, "eh_frame", process, module)
    }

    pub fn debug_frame(process: &Process, module: &Module) -> Option<Self> {
        Self::new(Flavor::DebugFrame, "debug_frame", process, module)
    }

    fn new(flavor: Flavor, name: &str, process: &Process, module: &Module) -> Option<Self> {
        let stated = |name| Some(module.section(name)?.address.wrapping_sub(module.bias));
        let mut bases = BaseAddresses::default();
        bases.eh_frame.section = stated(name);
        bases.eh_frame.text = stated("text");
        bases.eh_frame.data = stated("got");
        Some(Self {
            flavor,
            data: module.section(name)?.data.clone(),
            bases,
            module_range: module.range.clone(),
            bias: module.bias,
            arch: process.arch,
            os: process.os,
            index: None,
        })
    }

    /// The rule of whichever FDE covers `at`.
    pub fn rule(&mut self, at: CodeAddress, context: &mut Context) -> Result<Rule, UnwindError> {
        if !self.module_range.contains(&at.for_lookup()) {
            return Err(UnwindError::NoTable(at.address()));
        }
        let address = at.for_lookup().wrapping_sub(self.bias);
        let index = self.index.get_or_insert_with(
            || with_section!(self, section => Index::new(&section, &self.bases)),
        );
        match (index.find(address), index.damage) {
            (Some(offset), _) => self.rule_in_entry(offset, at, context),
            (None, Some(damage)) => Err(malformed(at, damage)),
            (None, None) => Err(UnwindError::NoTable(at.address())),
        }
    }

    /// The rule for `at` of the FDE that lies `offset` bytes into the section.
    pub fn rule_in_entry(
        &self,
        offset: usize,
        at: CodeAddress,
        context: &mut Context,
    ) -> Result<Rule, UnwindError> {
        let address = at.for_lookup().wrapping_sub(self.bias);
        with_section!(self, section => self.read_rule(&section, offset, address, context)).map_err(
            |error| match error {
                gimli::Error::NoUnwindInfoForAddress => UnwindError::NoTable(at.address()),
                _ => malformed(at, error),
            },
        )
    }

    fn read_rule<'a, S: UnwindSection<Bytes<'a>>>(
        &self,
        section: &S,
        offset: usize,
        address: u64,
        context: &mut Context,
    ) -> gimli::Result<Rule> {
        let entry = section.fde_from_offset(&self.bases, offset.into(), S::cie_from_offset)?;
        let row = entry.unwind_info_for_address(section, &self.bases, context, address)?;
        let origin = Origin { section, cie: entry.cie(), arch: self.arch, bias: self.bias };
        let mut rule = origin.rule(row)?;
        // Apple's compilers sign return addresses without saying so in the tables.
        rule.signed |= (self.arch, self.os) == (Arch::Aarch64, Os::Macos);
        Ok(rule)
    }
}

fn malformed(at: CodeAddress, error: gimli::Error) -> UnwindError {
    UnwindError::MalformedTable(at.address(), format!("{error}"))
}

impl Index {
    fn new<'a, S: UnwindSection<Bytes<'a>>>(section: &S, bases: &BaseAddresses) -> Self {
        let mut index = Self::default();
        for entry in section.entries(bases) {
            let parsed = match entry {
                Ok(CieOrFde::Cie(_)) => continue,
                Ok(CieOrFde::Fde(partial)) => partial.parse(S::cie_from_offset),
                Err(error) => Err(error),
            };
            match parsed {
                Ok(fde) if fde.len() == 0 => {}
                Ok(fde) => {
                    index.entries.push((fde.initial_address()..fde.end_address(), fde.offset()));
                }
                Err(error) => index.damage = Some(error),
            }
        }
        index.entries.sort_by_key(|(range, _)| range.start);
        index
    }

    fn find(&self, address: u64) -> Option<usize> {
        let after = self.entries.partition_point(|(range, _)| range.start <= address);
        let (range, offset) = self.entries[..after].last()?;
        range.contains(&address).then_some(*offset)
    }
}
