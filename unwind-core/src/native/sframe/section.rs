//! Finds the row for an address in one `.sframe` section.

use alloc::vec::Vec;
use core::ops::Range;

use super::{
    entry::{self, Entry},
    header::Header,
    row,
};
use crate::native::table::{Fault, Rule};
use crate::{Arch, CodeAddress, Module, Section, UnwindError};

pub(super) struct SframeSection {
    pub arch: Arch,
    pub module_range: Range<u64>,
    section: Section,
    header: Result<Header, Fault>,
    /// What each entry covers and its offset in the section, by address. It is built at the first
    /// search, since the entries need not be sorted.
    index: Option<Vec<(Range<u64>, usize)>>,
}

impl SframeSection {
    pub fn of(module: &Module, arch: Arch) -> Option<Self> {
        let section = module.section("sframe")?.clone();
        let header = Header::read(&section.data, arch);
        Some(Self { arch, module_range: module.range.clone(), section, header, index: None })
    }

    pub fn version(&self) -> Option<u8> {
        self.header.as_ref().ok().map(|header| header.version)
    }

    pub fn rule(&mut self, at: CodeAddress) -> Result<Rule, UnwindError> {
        let rule = self.find(at.for_lookup()).map_err(|fault| fault.at(at))?;
        rule.ok_or(UnwindError::NoTable(at.address()))
    }

    fn find(&mut self, address: u64) -> Result<Option<Rule>, Fault> {
        let header = self.header.as_ref().map_err(|fault| *fault)?;
        let index = match &mut self.index {
            Some(index) => index,
            empty => empty.insert(index(&self.section, header)?),
        };
        let before = &index[..index.partition_point(|(code, _)| code.start <= address)];
        let Some((code, offset)) = before.last().filter(|(code, _)| code.contains(&address)) else {
            return Ok(None);
        };
        let entry = Entry::read(&self.section.data, header, *offset)?;
        if entry.is_outermost(header) {
            return Ok(Some(row::outermost(self.arch)));
        }
        entry.row(code.start, address)?.map(|row| row.rule(header, &entry, self.arch)).transpose()
    }
}

fn index(section: &Section, header: &Header) -> Result<Vec<(Range<u64>, usize)>, Fault> {
    let mut index = Vec::new();
    for offset in header.entries.clone().step_by(header.entry_size) {
        let code = entry::extent(&section.data, header, offset, section.address)?;
        if !code.is_empty() {
            index.push((code, offset));
        }
    }
    index.sort_by_key(|(code, _)| code.start);
    Ok(index)
}
