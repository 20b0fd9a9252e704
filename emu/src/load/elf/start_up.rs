//! Tells a static Linux executable from a freestanding one.

use goblin::elf::Elf;

use crate::{
    load::{
        LoadError,
        image::{Image, Symbol},
        rehearsal::find_main,
    },
    model::StartUp,
};

/// The file's start-up code, if it needs no other file and leads from `_start` to a `main`.
pub(super) fn find(elf: &Elf<'_>, image: &mut Image) -> Result<Option<StartUp>, LoadError> {
    if elf.interpreter.is_some() || !elf.libraries.is_empty() || elf.entry == 0 {
        return Ok(None);
    }
    let entry = image.address(elf.entry);
    let headers = image.base.wrapping_add(elf.header.e_phoff);
    let address = |name| {
        let symbols = image.symbols.iter().filter(|symbol| symbol.name == name);
        symbols.max_by_key(|symbol| symbol.global).map(|symbol| symbol.address)
    };
    let find_fde = address("__cxa_throw").and(address("_Unwind_Find_FDE"));
    let start_up = StartUp { entry, headers, header_count: elf.header.e_phnum, main: 0, find_fde };
    let main = if !elf.syms.is_empty() {
        address("main").filter(|_| address("_start") == Some(entry))
    } else if has_c_library(image) {
        let main = find_main(image, &start_up)?;
        image.symbols.extend(main.map(|main| Symbol::new("main", main, 0, true)));
        main
    } else {
        None
    };
    Ok(main.map(|main| StartUp { main, ..start_up }))
}

/// Whether a section comes from a C library's start files.
fn has_c_library(image: &Image) -> bool {
    image.sections.iter().any(|section| matches!(&*section.name, ".init" | ".note.ABI-tag"))
}
