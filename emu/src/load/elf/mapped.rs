//! Reads a file that a running program has mapped, for its names and its tables.

use std::{ops::Range, path::Path};

use goblin::elf::{Elf, Sym, program_header::PT_LOAD, section_header::SHN_UNDEF, sym::STT_OBJECT};
use unwind_core::{Arch, Module, Os};

use super::{add_symbol, debug, plt, sections, start_up};
use crate::{
    load::{
        Format, LoadError,
        format::part,
        functions::functions,
        image::{Image, Symbol},
        names::demangle,
    },
    model::{
        PAGE,
        program::{Function, Segment},
    },
};

/// A part of a file that has become executable.
pub(crate) struct Mapping<'a> {
    pub name: &'a str,
    pub path: &'a Path,
    pub bytes: &'a [u8],
    pub offset: u64,
    pub address: u64,
    /// Whether the file is the program itself.
    pub is_program: bool,
    /// Reads another of the guest's files.
    pub read: &'a dyn Fn(&Path) -> Option<Vec<u8>>,
}

/// An executable or a library, as a process has it.
pub(crate) struct Mapped {
    pub module: Module,
    pub functions: Vec<Function>,
    /// The addresses that hold its instructions.
    pub code: Vec<Range<u64>>,
    /// Whether it has the C library call its `main`.
    pub uses_start_main: bool,
    symbols: Vec<Symbol>,
    variables: Vec<Symbol>,
}

impl Mapped {
    /// The function through which the C library is told of `main`, as its first argument.
    pub(crate) const START_MAIN: &str = "__libc_start_main";

    /// `None` unless the mapping starts a segment of code in an ELF file.
    pub(crate) fn read(mapping: &Mapping<'_>, arch: Arch) -> Result<Option<Self>, LoadError> {
        let bytes = mapping.bytes;
        if Format::of(bytes) != Some(Format::Elf) {
            return Ok(None);
        }
        // The dynamic linker reads no section header, so a library runs with damaged ones.
        let bare: Vec<u8>;
        let (elf, bytes) = match Elf::parse(bytes) {
            Ok(elf) => (elf, bytes),
            Err(error) => {
                bare = without_section_headers(bytes);
                (Elf::parse(&bare).or(Err(error))?, &bare[..])
            }
        };
        let Some(mut image) = lay_out(&elf, mapping, arch)? else { return Ok(None) };
        sections::read(&elf, bytes, &mut image)?;

        let debug_file =
            elf.syms.is_empty().then(|| debug::find(bytes, mapping.path, mapping.read));
        let debug_file = debug_file.flatten().unwrap_or_default();
        if !debug_file.is_empty() && image.sections.iter().all(|s| s.name != ".debug_frame") {
            debug::add_frame_table(&debug_file, &mut image)?;
        }
        let tables = [(&elf.syms, &elf.strtab), (&elf.dynsyms, &elf.dynstrtab)];
        let own = tables.into_iter().flat_map(|(symbols, names)| {
            symbols.iter().map(|symbol| (symbol, names.get_at(symbol.st_name).unwrap_or_default()))
        });
        let (mut variables, mut uses_start_main) = (Vec::new(), false);
        for (symbol, name) in own.chain(debug::symbols(&debug_file)) {
            // `.symtab` has a symbol's version in its name.
            let name = name.split('@').next().unwrap_or_default();
            add_symbol(&symbol, name, &mut image);
            variables.extend(variable(&symbol, name, &image));
            uses_start_main |= name == Self::START_MAIN && symbol.st_shndx == SHN_UNDEF as usize;
        }
        name_start_and_end(&mut image);
        plt::name_entries(&elf, &mut image);
        if mapping.is_program && elf.syms.is_empty() && debug_file.is_empty() {
            // This names the `main` of a stripped static executable.
            start_up::find(&elf, &mut image)?;
        }
        Ok(Some(Self::new(mapping.name, image, variables, uses_start_main)))
    }

    fn new(name: &str, image: Image, variables: Vec<Symbol>, uses_start_main: bool) -> Self {
        let mut functions = functions(&image);
        for function in &mut functions {
            let is_stub = function.name.ends_with("@plt") || plt::is_table(&function.name);
            function.kind = is_stub.then(|| ".plt".into());
        }
        let mut module = Module::new(name, image.range(), image.sections);
        (module.base, module.bias) = (image.base, image.bias);
        let (code, symbols) = (image.code, image.symbols);
        Self { module, functions, code, uses_start_main, symbols, variables }
    }

    /// Where each function with this name starts, and whether it is an IFUNC's resolver. The name
    /// may be mangled, or an alias.
    pub(crate) fn starts_of(&self, name: &str) -> Vec<(u64, bool)> {
        let is_code =
            |symbol: &&Symbol| self.code.iter().any(|code| code.contains(&symbol.address));
        let symbols = self.symbols.iter().filter(|symbol| symbol.name == name).filter(is_code);
        let mut starts: Vec<_> =
            symbols.map(|symbol| (symbol.address, symbol.is_indirect)).collect();
        if starts.is_empty() {
            let functions = self.functions.iter().filter(|function| function.name == name);
            starts.extend(functions.map(|function| (function.range.start, false)));
        }
        starts
    }

    /// `lock` or `state+40`.
    pub(crate) fn variable_at(&self, address: u64) -> Option<String> {
        let holds = |symbol: &&Symbol| address.wrapping_sub(symbol.address) < symbol.size;
        let symbol = self.variables.iter().find(holds)?;
        Some(match (demangle(&symbol.name), address - symbol.address) {
            (name, 0) => name,
            (name, offset) => format!("{name}+{offset}"),
        })
    }
}

fn without_section_headers(bytes: &[u8]) -> Vec<u8> {
    // `e_shoff`, then `e_shnum` and `e_shstrndx`.
    let is_cleared = |at| matches!(at, 40..48 | 60..64);
    bytes.iter().enumerate().map(|(at, &byte)| if is_cleared(at) { 0 } else { byte }).collect()
}

/// `.init` and `.fini` are one function each, whose symbols are stripped with the rest.
fn name_start_and_end(image: &mut Image) {
    for (section, name) in [(".init", "_init"), (".fini", "_fini")] {
        let section = image.sections.iter().find(|other| other.name == section);
        image.symbols.extend(section.map(|section| Symbol::new(name, section.address, 0, false)));
    }
}

fn variable(symbol: &Sym, name: &str, image: &Image) -> Option<Symbol> {
    let is_variable = symbol.st_type() == STT_OBJECT && symbol.st_shndx != SHN_UNDEF as usize;
    is_variable.then(|| Symbol::new(name, image.address(symbol.st_value), symbol.st_size, true))
}

/// The image with its segments, at the place that the mapping implies.
fn lay_out(elf: &Elf<'_>, mapping: &Mapping<'_>, arch: Arch) -> Result<Option<Image>, LoadError> {
    let loads = || elf.program_headers.iter().filter(|header| header.p_type == PT_LOAD);
    let code = loads().find(|h| h.is_executable() && h.p_offset / PAGE * PAGE == mapping.offset);
    let Some((first, code)) = loads().next().zip(code) else { return Ok(None) };
    let bias = mapping.address.wrapping_sub(code.p_vaddr / PAGE * PAGE);
    let base = first.p_vaddr.wrapping_sub(first.p_offset).wrapping_add(bias);
    let mut image = Image::at(arch, Os::Linux, base, bias, "");
    image.is_mapped = true;
    // The bytes of segments matter only where there is no section or symbol to go by.
    let needs_bytes =
        elf.section_headers.is_empty() || mapping.is_program && elf.interpreter.is_none();
    for header in loads() {
        let data = part(mapping.bytes, header.p_offset, header.p_filesz, "a segment")?;
        let start = image.address(header.p_vaddr);
        let end = start.checked_add(header.p_memsz.max(header.p_filesz));
        image.segments.push(Segment {
            range: start..end.ok_or_else(|| LoadError::malformed("a segment has no end"))?,
            data: if needs_bytes { data.to_vec() } else { Vec::new() },
            writable: header.is_write(),
            executable: header.is_executable(),
        });
    }
    Ok(Some(image))
}
