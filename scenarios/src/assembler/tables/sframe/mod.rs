//! Writes `.sframe` from the rows of an `.eh_frame`.
//!
//! As in the GNU assembler, a function with any row that the version cannot state gets no entry.

mod dwarf;
mod function;
#[cfg(test)]
mod tests;

use function::Function;
use unwind_core::{Arch, Module, Section};

use super::push_words;

const HEADER_SIZE: usize = 28;
const SORTED: u8 = 1;
/// A function's address counts from the field that states it, and not from the section.
const START_IS_PC_RELATIVE: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Version {
    One,
    Two,
    /// Version 2 with [`START_IS_PC_RELATIVE`], which binutils refuses before 2.45.
    TwoPcRelative,
    Three,
}

impl Version {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "1" => Some(Self::One),
            "2" => Some(Self::Two),
            "2-pcrel" => Some(Self::TwoPcRelative),
            "3" => Some(Self::Three),
            _ => None,
        }
    }

    pub fn of(module: &Module) -> Option<Self> {
        let stated = module.section("sframe")?.data.get(2..4)?;
        let all = [Self::One, Self::Two, Self::TwoPcRelative, Self::Three];
        all.into_iter().find(|version| version.number_and_flags() == stated)
    }

    fn number_and_flags(self) -> [u8; 2] {
        match self {
            Self::One => [1, SORTED],
            Self::Two => [2, SORTED],
            Self::TwoPcRelative => [2, SORTED | START_IS_PC_RELATIVE],
            Self::Three => [3, SORTED | START_IS_PC_RELATIVE],
        }
    }
}

/// Adds the section after the last of `sections`, if they have an `.eh_frame`, and gives its end.
pub(crate) fn append(arch: Arch, version: Version, sections: &mut Vec<Section>) -> Option<u64> {
    let eh_frame = sections.iter().find(|section| section.name == ".eh_frame")?;
    let last = sections.last()?;
    let address = (last.address + last.data.len() as u64).next_multiple_of(16);
    let data = write(arch, version, eh_frame, address);
    let end = address + data.len() as u64;
    sections.push(Section { name: ".sframe".into(), address, data: data.into() });
    Some(end)
}

fn write(arch: Arch, version: Version, eh_frame: &Section, address: u64) -> Vec<u8> {
    let described = |entry| Function::new(arch, version, &entry);
    let mut functions: Vec<_> =
        dwarf::read(arch, eh_frame).into_iter().filter_map(described).collect();
    functions.sort_by_key(|function| function.start);

    let [number, flags] = version.number_and_flags();
    let (mut entries, mut rows) = (Vec::new(), Vec::new());
    for function in &functions {
        let field = if flags & START_IS_PC_RELATIVE == 0 { 0 } else { HEADER_SIZE + entries.len() };
        let start = function.start.wrapping_sub(address + field as u64);
        let Function { size, row_count, info, block_size, .. } = *function;
        if number == 3 {
            entries.extend(start.to_le_bytes());
            push_words(&mut entries, [size, rows.len() as u32]);
            rows.extend(row_count.to_le_bytes());
            rows.extend([info, function.is_flexible.into(), block_size]);
        } else {
            push_words(&mut entries, [start as u32, size, rows.len() as u32, row_count.into()]);
            entries.push(info);
        }
        if number == 2 {
            entries.extend([block_size, 0, 0]);
        }
        rows.extend(&function.rows);
    }
    let (abi, fixed_return_address) = if arch == Arch::X86_64 { (3, -8_i8) } else { (2, 0) };
    let mut header =
        vec![0xe2, 0xde, number, flags, abi, 0, fixed_return_address.cast_unsigned(), 0];
    let row_count = functions.iter().map(|function| usize::from(function.row_count)).sum();
    let numbers = [functions.len(), row_count, rows.len(), 0, entries.len()];
    push_words(&mut header, numbers.map(|number| number as u32));
    [header, entries, rows].concat()
}
