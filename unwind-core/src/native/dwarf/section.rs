//! Finds the row for an address in one `.eh_frame` or `.debug_frame` section.

use alloc::{sync::Arc, vec::Vec};
use core::ops::Range;

use gimli::{
    BaseAddresses, DebugFrame, EhFrame, EndianSlice, LittleEndian, RegisterRule, UnwindContext,
    UnwindContextStorage, UnwindSection, UnwindTableRow, Vendor,
};

use super::{aarch64, records::records, row::Origin};
use crate::native::table::{Rule, refusal};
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
pub(super) enum Flavor {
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
    /// Whether `data` may still have aarch64's extensions as the file spells them.
    needs_respelling: bool,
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
            needs_respelling: process.arch == Arch::Aarch64,
            index: None,
        })
    }

    /// The rule of whichever FDE covers `at`.
    pub fn rule(&mut self, at: CodeAddress, context: &mut Context) -> Result<Rule, UnwindError> {
        let offset = self.find(at)?;
        self.rule_in_entry(offset, at, context)
    }

    /// The rules of all that FDE's rows, up to the first that cannot be read.
    pub fn rules_of_function(
        &mut self,
        at: CodeAddress,
        context: &mut Context,
    ) -> Option<Vec<Rule>> {
        let (offset, mut rules) = (self.find(at).ok()?, Vec::new());
        with_section!(self, section => {
            let entry = entry(&section, &self.bases, offset).ok()?;
            let (cie, arch, bias) = (entry.cie(), self.arch, self.bias);
            let origin = Origin { section: &section, cie, arch, bias };
            let mut rows = entry.rows(&section, &self.bases, context).ok()?;
            while let Ok(Some(row)) = rows.next_row() {
                if row.start_address() < row.end_address() {
                    rules.extend(origin.rule(row));
                }
            }
        });
        Some(rules)
    }

    /// The offset in the section of the FDE that covers `at`.
    fn find(&mut self, at: CodeAddress) -> Result<usize, UnwindError> {
        if !self.module_range.contains(&at.for_lookup()) {
            return Err(UnwindError::NoTable(at.address()));
        }
        let address = at.for_lookup().wrapping_sub(self.bias);
        self.respell();
        let index = self.index.get_or_insert_with(|| {
            with_section!(self, section => Index::new(&section, &self.data, self.flavor, &self.bases))
        });
        match (index.find(address), index.damage) {
            (Some(offset), _) => Ok(offset),
            (None, Some(damage)) => Err(refusal(at.address(), damage)),
            (None, None) => Err(UnwindError::NoTable(at.address())),
        }
    }

    /// The rule for `at` of the FDE that lies `offset` bytes into the section.
    pub fn rule_in_entry(
        &mut self,
        offset: usize,
        at: CodeAddress,
        context: &mut Context,
    ) -> Result<Rule, UnwindError> {
        self.respell();
        let address = at.for_lookup().wrapping_sub(self.bias);
        with_section!(self, section => self.read_rule(&section, offset, address, context)).map_err(
            |error| match error {
                gimli::Error::NoUnwindInfoForAddress => UnwindError::NoTable(at.address()),
                _ => refusal(at.address(), error),
            },
        )
    }

    /// The section is copied only if something in it changes. Damage is left for a search to find.
    fn respell(&mut self) {
        if !core::mem::take(&mut self.needs_respelling) {
            return;
        }
        let (cies, fdes): (Vec<_>, Vec<_>) =
            records(&self.data, self.flavor).flatten().partition(|record| record.is_cie);
        for cie in cies {
            if let Some(body) = aarch64::without_notes(&self.data[cie.body.clone()]) {
                Arc::make_mut(&mut self.data)[cie.body].copy_from_slice(&body);
            }
        }
        for fde in fdes {
            if !self.data[fde.body.clone()].contains(&aarch64::NEGATE_WITH_PC) {
                continue;
            }
            let places = with_section!(self, section => {
                entry(&section, &self.bases, fde.offset)
                    .and_then(|entry| aarch64::negations_with_pc(&self.data, fde.body, entry.cie()))
            });
            for place in places.unwrap_or_default() {
                Arc::make_mut(&mut self.data)[place] = gimli::DW_CFA_AARCH64_negate_ra_state.0;
            }
        }
    }

    fn read_rule<'a, S: UnwindSection<Bytes<'a>>>(
        &self,
        section: &S,
        offset: usize,
        address: u64,
        context: &mut Context,
    ) -> gimli::Result<Rule> {
        let entry = entry(section, &self.bases, offset)?;
        let row = entry.unwind_info_for_address(section, &self.bases, context, address)?;
        let origin = Origin { section, cie: entry.cie(), arch: self.arch, bias: self.bias };
        let mut rule = origin.rule(row)?;
        // Apple's compilers sign return addresses without saying so in the tables.
        rule.signed |= (self.arch, self.os) == (Arch::Aarch64, Os::Macos);
        Ok(rule)
    }
}

fn entry<'a, S: UnwindSection<Bytes<'a>>>(
    section: &S,
    bases: &BaseAddresses,
    offset: usize,
) -> gimli::Result<gimli::FrameDescriptionEntry<Bytes<'a>>> {
    section.fde_from_offset(bases, offset.into(), S::cie_from_offset)
}

impl Index {
    fn new<'a, S: UnwindSection<Bytes<'a>>>(
        section: &S,
        data: &[u8],
        flavor: Flavor,
        bases: &BaseAddresses,
    ) -> Self {
        let mut index = Self::default();
        for record in records(data, flavor) {
            let parsed = match record {
                Ok(record) if record.is_cie => continue,
                Ok(record) => entry(section, bases, record.offset),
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
