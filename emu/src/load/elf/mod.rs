//! Reads ELF executables and shared objects.

mod debug;
pub(super) mod mapped;
mod plt;
mod relocate;
mod sections;
mod start_up;
mod thread;

use goblin::elf::{
    Elf, Sym, Symtab,
    header::{ET_DYN, ET_EXEC, ET_REL, et_to_str},
    program_header::PT_LOAD,
    section_header::SHN_LORESERVE,
    sym::{STB_LOCAL, STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE},
};
use goblin::strtab::Strtab;
use unwind_core::{Arch, Os};

use super::{
    LoadError,
    format::part,
    image::{Access, Image, Symbol},
    rehearsal,
};

pub(super) fn read(bytes: &[u8], arch: Arch) -> Result<Image, LoadError> {
    let elf = Elf::parse(bytes)?;
    let mut image = map(&elf, bytes, arch)?;
    sections::read(&elf, bytes, &mut image)?;
    add_symbols(&elf.syms, &elf.strtab, &mut image);
    add_symbols(&elf.dynsyms, &elf.dynstrtab, &mut image);
    // Start-up code makes its own thread and applies its own relocations.
    image.start_up = start_up::find(&elf, &mut image)?;
    if image.start_up.is_none() {
        let thread_block = thread::lay_out(&elf, bytes, &mut image)?;
        relocate::apply(&elf, thread_block, &mut image)?;
        rehearsal::resolve_indirect(&mut image)?;
    }
    Ok(image)
}

fn map(elf: &Elf<'_>, bytes: &[u8], arch: Arch) -> Result<Image, LoadError> {
    match elf.header.e_type {
        ET_EXEC | ET_DYN => {}
        ET_REL => return Err(LoadError::object_file()),
        other => {
            let kind = et_to_str(other);
            return Err(LoadError::Unsupported(format!("an ELF file of type {kind}")));
        }
    }
    let kind = match (elf.is_lib, elf.interpreter) {
        (true, _) => "a shared object cannot start by itself",
        (false, Some(_)) => "a dynamically linked executable cannot start, except with --run",
        (false, None) => "the executable has no `_start` that leads to a `main`",
    };
    let loads = || elf.program_headers.iter().filter(|header| header.p_type == PT_LOAD);
    let first =
        loads().next().ok_or_else(|| LoadError::malformed("there is no segment to load"))?;
    let base = first.p_vaddr.saturating_sub(first.p_offset);
    let mut image = match elf.header.e_type {
        ET_EXEC => Image::at(arch, Os::Linux, base, 0, kind),
        _ => Image::new(arch, Os::Linux, base, kind),
    };
    for header in loads() {
        let data = part(bytes, header.p_offset, header.p_filesz, "a segment")?;
        let access = Access { writable: header.is_write(), executable: header.is_executable() };
        image.map(image.address(header.p_vaddr), header.p_memsz, data, access)?;
    }
    Ok(image)
}

fn add_symbols(symbols: &Symtab<'_>, names: &Strtab<'_>, image: &mut Image) {
    for symbol in symbols {
        add_symbol(&symbol, names.get_at(symbol.st_name).unwrap_or_default(), image);
    }
}

fn add_symbol(symbol: &Sym, name: &str, image: &mut Image) {
    // `$x` and `$d` are Arm's mapping symbols, which only tell code from data.
    if matches!(symbol.st_type(), STT_FUNC | STT_GNU_IFUNC | STT_NOTYPE)
        && (1..SHN_LORESERVE as usize).contains(&symbol.st_shndx)
        && !(name.is_empty() || name.starts_with('$') || name.starts_with(".L"))
    {
        image.symbols.push(Symbol {
            name: name.into(),
            address: image.address(symbol.st_value),
            size: symbol.st_size,
            global: symbol.st_bind() != STB_LOCAL,
            is_indirect: symbol.st_type() == STT_GNU_IFUNC,
        });
    }
}
