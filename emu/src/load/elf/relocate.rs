//! Does the dynamic linker's work for a file that is loaded alone.

use goblin::elf::{
    Elf, Reloc,
    reloc::*,
    section_header::{SHN_ABS, SHN_UNDEF},
    sym::{STB_WEAK, STT_GNU_IFUNC},
};
use unwind_core::Arch;

use crate::load::{LoadError, format::part, image::Image, reader::Reader};

const DT_RELRSZ: u64 = 35;
const DT_RELR: u64 = 36;

/// What goes in the word that a relocation names.
enum Value {
    Untouched,
    Word(u64),
    /// The result of the IFUNC resolver at this address.
    Resolved(u64),
}

/// `thread_block` is the distance from the thread pointer to the file's thread-local variables.
pub(super) fn apply(elf: &Elf<'_>, thread_block: u64, image: &mut Image) -> Result<(), LoadError> {
    if !elf.dynrels.is_empty() {
        return Err(LoadError::Unsupported("relocations without addends (`DT_REL`)".into()));
    }
    apply_packed(elf, image)?;
    // A static executable has no dynamic section to point at the relocations of its IFUNCs.
    let loaded = |index: usize| elf.dynamic.is_none() && elf.section_headers[index].is_alloc();
    let statics = elf.shdr_relocs.iter().filter(|(index, _)| loaded(*index)).map(|(_, all)| all);
    for relocation in [&elf.dynrelas, &elf.pltrelocs].into_iter().chain(statics).flatten() {
        let address = image.address(relocation.r_offset);
        match value(elf, &relocation, thread_block, image)? {
            Value::Untouched => {}
            Value::Word(word) => image.write(address, word)?,
            Value::Resolved(resolver) => image.indirect.push((address, resolver)),
        }
    }
    Ok(())
}

fn value(
    elf: &Elf<'_>,
    relocation: &Reloc,
    thread_block: u64,
    image: &mut Image,
) -> Result<Value, LoadError> {
    use Arch::{Aarch64, X86_64};
    let addend = relocation.r_addend.unwrap_or(0) as u64;
    let symbol = elf.dynsyms.get(relocation.r_sym).unwrap_or_default();
    let name = elf.dynstrtab.get_at(symbol.st_name).unwrap_or_default();
    let missing = relocation.r_sym != 0 && symbol.st_shndx == SHN_UNDEF as usize;
    let offset = symbol.st_value.wrapping_add(addend);

    Ok(match (image.arch, relocation.r_type) {
        (X86_64, R_X86_64_NONE) | (Aarch64, R_AARCH64_NONE) => Value::Untouched,
        (X86_64, R_X86_64_RELATIVE) | (Aarch64, R_AARCH64_RELATIVE) => {
            Value::Word(image.address(addend))
        }
        (X86_64, R_X86_64_IRELATIVE) | (Aarch64, R_AARCH64_IRELATIVE) => {
            Value::Resolved(image.address(addend))
        }
        (X86_64, R_X86_64_64 | R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT)
        | (Aarch64, R_AARCH64_ABS64 | R_AARCH64_GLOB_DAT | R_AARCH64_JUMP_SLOT) => {
            match (missing, symbol.st_bind(), symbol.st_type()) {
                (true, STB_WEAK, _) => Value::Word(addend),
                (true, ..) => {
                    let address = image.stand_in(name).unwrap_or_else(|| image.import(name));
                    Value::Word(address.wrapping_add(addend))
                }
                (false, _, STT_GNU_IFUNC) => Value::Resolved(image.address(offset)),
                _ if symbol.st_shndx == SHN_ABS as usize => Value::Word(offset),
                _ => Value::Word(image.address(offset)),
            }
        }
        // The variable's value is in the missing library. Most are pointers, like `stdout`.
        (X86_64, R_X86_64_COPY) | (Aarch64, R_AARCH64_COPY) => match symbol.st_size {
            8 => Value::Word(image.import(name)),
            _ => Value::Untouched,
        },
        (X86_64, R_X86_64_TPOFF64) | (Aarch64, R_AARCH64_TLS_TPREL) if missing => {
            let thread_pointer = image.thread.as_ref().map_or(0, |(pointer, _)| *pointer);
            Value::Word(image.import(name).wrapping_sub(thread_pointer))
        }
        (X86_64, R_X86_64_TPOFF64) | (Aarch64, R_AARCH64_TLS_TPREL) => {
            Value::Word(thread_block.wrapping_add(offset))
        }
        // Only the dynamic linker's own functions read these.
        (X86_64, R_X86_64_DTPMOD64 | R_X86_64_DTPOFF64)
        | (Aarch64, R_AARCH64_TLS_DTPMOD | R_AARCH64_TLS_DTPREL) => Value::Untouched,
        (X86_64, R_X86_64_TLSDESC) | (Aarch64, R_AARCH64_TLSDESC) => {
            Value::Word(image.import("_dl_tlsdesc_return"))
        }
        (_, other) => {
            let kind = r_to_str(other, elf.header.e_machine);
            return Err(LoadError::Unsupported(format!("relocation type {other} ({kind})")));
        }
    })
}

/// `DT_RELR`: an even entry is an address to rebase, and an odd one a bitmap of the next 63 words.
fn apply_packed(elf: &Elf<'_>, image: &mut Image) -> Result<(), LoadError> {
    let tag = |tag| Some(elf.dynamic.as_ref()?.dyns.iter().find(|d| d.d_tag == tag)?.d_val);
    let (Some(address), Some(size)) = (tag(DT_RELR), tag(DT_RELRSZ)) else { return Ok(()) };
    let rest = image.bytes_from(image.address(address)).unwrap_or_default();
    let table = part(rest, 0, size, "`DT_RELR`")?.to_vec();
    let mut entries = Reader::new(&table, "`DT_RELR`");
    let mut next = 0;
    while !entries.is_empty() {
        let (bitmap, words) = match entries.u64()? {
            entry if entry & 1 == 1 => (entry >> 1, 63),
            entry => {
                next = image.address(entry);
                (1, 1)
            }
        };
        for word in (0..words).filter(|word| bitmap >> word & 1 == 1) {
            image.rebase(next + 8 * word)?;
        }
        next += 8 * words;
    }
    Ok(())
}
