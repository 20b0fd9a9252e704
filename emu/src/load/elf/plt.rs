//! Names each entry of a procedure linkage table after the function that it leads to.

use std::collections::BTreeMap;

use goblin::elf::{Elf, Reloc};
use unwind_core::{Arch, Section};

use crate::load::{
    image::{Image, Symbol},
    names::demangle,
};

const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
const BTI_C: u32 = 0xd503_245f;

/// How an entry says where it leads.
enum Target {
    /// It jumps through the word at this address.
    Slot(u64),
    /// It asks the dynamic linker for the relocation with this index.
    Index(u32),
}

pub(super) fn is_table(section: &str) -> bool {
    section.starts_with(".plt") || section == ".iplt"
}

/// Adds a symbol such as `puts@plt` for each entry. The image must have its other symbols.
pub(super) fn name_entries(elf: &Elf<'_>, image: &mut Image) {
    let statics = elf.shdr_relocs.iter().filter(|_| elf.dynamic.is_none()).map(|(_, all)| all);
    let relocations = [&elf.dynrelas, &elf.pltrelocs].into_iter().chain(statics).flatten();
    let by_slot: BTreeMap<_, _> = relocations.map(|r| (image.address(r.r_offset), r)).collect();
    let mut symbols = Vec::new();
    for table in image.sections.iter().filter(|section| is_table(&section.name)) {
        let entries = if image.arch == Arch::X86_64 { x86_64(table) } else { aarch64(table) };
        let ends = entries.iter().skip(1).map(|entry| entry.0).chain([table.data.len()]);
        for ((start, target), end) in entries.iter().zip(ends) {
            let relocation = match *target {
                Target::Slot(slot) => by_slot.get(&slot).copied(),
                Target::Index(index) => elf.pltrelocs.get(index as usize),
            };
            let name = relocation.and_then(|relocation| callee(elf, &relocation, image));
            let (address, size) = (table.address + *start as u64, (end - start) as u64);
            symbols
                .extend(name.map(|name| Symbol::new(&format!("{name}@plt"), address, size, true)));
        }
    }
    let is_entry = |address| symbols.iter().any(|symbol| symbol.address == address);
    image.symbols.retain(|symbol| !(is_table(&symbol.name) && is_entry(symbol.address)));
    image.symbols.append(&mut symbols);
}

/// A relocation with no symbol has the address of an IFUNC's resolver.
fn callee(elf: &Elf<'_>, relocation: &Reloc, image: &Image) -> Option<String> {
    if relocation.r_sym != 0 {
        return elf.dynstrtab.get_at(elf.dynsyms.get(relocation.r_sym)?.st_name).map(demangle);
    }
    let resolver = relocation.r_addend? as u64;
    let names =
        image.symbols.iter().filter(|s| s.is_indirect && s.address == image.address(resolver));
    let shortest = names.map(|symbol| &symbol.name).min_by_key(|name| (name.len(), *name));
    Some(shortest.map_or_else(|| format!("sub_{resolver:x}"), |name| demangle(name)))
}

/// An entry starts at a multiple of 8, with an optional `endbr64` and then a jump or a push.
fn x86_64(table: &Section) -> Vec<(usize, Target)> {
    let entry = |start: usize| {
        let bytes = &table.data[start..];
        let unmarked = bytes.strip_prefix(&ENDBR64).unwrap_or(bytes);
        match *unmarked.strip_prefix(&[0xf2]).unwrap_or(unmarked) {
            [0xff, 0x25, a, b, c, d, ref rest @ ..] => {
                let next = table.address + (table.data.len() - rest.len()) as u64;
                let slot = next.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into());
                Some((start, Target::Slot(slot)))
            }
            [0x68, a, b, c, d, ..] if unmarked.len() < bytes.len() => {
                Some((start, Target::Index(u32::from_le_bytes([a, b, c, d]))))
            }
            _ => None,
        }
    };
    (0..table.data.len()).step_by(8).filter_map(entry).collect()
}

/// An entry starts with an optional `bti c`, then `adrp x16` and `ldr x17, [x16, #offset]`.
fn aarch64(table: &Section) -> Vec<(usize, Target)> {
    let words: Vec<_> =
        table.data.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
    let entry = |(index, pair): (usize, &[u32])| {
        let (adrp, ldr) = (pair[0], pair[1]);
        if adrp & 0x9f00_001f != 0x9000_0010 || ldr & 0xffc0_03ff != 0xf940_0211 {
            return None;
        }
        let pages = i64::from((adrp << 8) as i32 >> 13) << 2 | i64::from(adrp >> 29 & 3);
        let page = ((table.address + 4 * index as u64) & !0xfff).wrapping_add_signed(pages << 12);
        let is_marked = index > 0 && words[index - 1] == BTI_C;
        let slot = page.wrapping_add(8 * u64::from(ldr >> 10 & 0xfff));
        Some((4 * (index - usize::from(is_marked)), Target::Slot(slot)))
    };
    words.windows(2).enumerate().filter_map(entry).collect()
}
