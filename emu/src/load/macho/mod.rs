//! Reads Mach-O executables, libraries and bundles.

mod chains;
mod opcodes;
mod thread_locals;

use std::collections::HashMap;

use goblin::mach::{
    MachO,
    constants::{
        S_ATTR_PURE_INSTRUCTIONS, S_ATTR_SOME_INSTRUCTIONS, VM_PROT_EXECUTE, VM_PROT_WRITE,
    },
    header::{MH_BUNDLE, MH_DYLIB, MH_EXECUTE, MH_OBJECT, filetype_to_str},
    load_command::CommandVariant,
    symbols::N_SECT,
};
use unwind_core::{Arch, Os};

use super::{
    LoadError,
    format::part,
    image::{Access, Image, Symbol},
    reader::Reader,
};

/// What fixups refer to.
struct Linker<'a> {
    image: Image,
    /// The address of each segment, by its index in the file.
    segments: Vec<u64>,
    /// The image's own global symbols. It binds to its weak ones by name.
    definitions: HashMap<&'a str, u64>,
}

pub(super) fn read(bytes: &[u8], arch: Arch) -> Result<Image, LoadError> {
    let file = MachO::parse(bytes, 0)?;
    let mut linker = map(&file, arch)?;
    add_symbols(&file, &mut linker)?;
    let table = |offset: u32, size: u32, what| {
        part(bytes, offset.into(), size.into(), what).map(|bytes| Reader::new(bytes, what))
    };
    for command in &file.load_commands {
        match command.command {
            CommandVariant::DyldInfo(at) | CommandVariant::DyldInfoOnly(at) => {
                opcodes::rebase(
                    table(at.rebase_off, at.rebase_size, "the rebase table")?,
                    &mut linker,
                )?;
                for (offset, size) in [
                    (at.bind_off, at.bind_size),
                    (at.lazy_bind_off, at.lazy_bind_size),
                    (at.weak_bind_off, at.weak_bind_size),
                ] {
                    opcodes::bind(table(offset, size, "a bind table")?, &mut linker)?;
                }
            }
            CommandVariant::DyldChainedFixups(at) => {
                chains::apply(table(at.dataoff, at.datasize, "the fixup table")?, &mut linker)?;
            }
            CommandVariant::FunctionStarts(at) => {
                let starts = table(at.dataoff, at.datasize, "the list of function starts")?;
                add_function_starts(starts, &mut linker.image)?;
            }
            _ => {}
        }
    }
    thread_locals::place(&file, &mut linker.image)?;
    Ok(linker.image)
}

fn map<'a>(file: &MachO<'a>, arch: Arch) -> Result<Linker<'a>, LoadError> {
    match file.header.filetype {
        MH_EXECUTE | MH_DYLIB | MH_BUNDLE => {}
        MH_OBJECT => return Err(LoadError::object_file()),
        other => {
            let kind = filetype_to_str(other);
            return Err(LoadError::Unsupported(format!("a Mach-O file of type {kind}")));
        }
    }
    let first = file.segments.iter().find(|segment| segment.fileoff == 0 && segment.filesize != 0);
    let first = first.ok_or_else(|| LoadError::malformed("no segment holds the header"))?;
    let mut image =
        Image::new(arch, Os::Macos, first.vmaddr, "a Mach-O file cannot start by itself");
    // `__PAGEZERO` has no permissions, and only the loader reads `__LINKEDIT`.
    let loaded = file.segments.iter().filter(|segment| segment.initprot != 0);
    for segment in loaded.filter(|segment| !segment.segname.starts_with(b"__LINKEDIT")) {
        let access = Access {
            writable: segment.initprot & VM_PROT_WRITE != 0,
            executable: segment.initprot & VM_PROT_EXECUTE != 0,
        };
        image.map(image.address(segment.vmaddr), segment.vmsize, segment.data, access)?;
        for section in segment {
            let (section, data) = section?;
            let (name, address) = (section.name()?, image.address(section.addr));
            image.add_section(name, address, data)?;
            if section.flags & (S_ATTR_PURE_INSTRUCTIONS | S_ATTR_SOME_INSTRUCTIONS) != 0 {
                let size = data.len() as u64;
                image.code.push(address..address + size);
                if name.contains("stub") {
                    image.symbols.push(Symbol::new(name, address, size, false));
                }
            }
        }
    }
    let segments = file.segments.iter().map(|segment| image.address(segment.vmaddr)).collect();
    Ok(Linker { image, segments, definitions: HashMap::new() })
}

fn add_symbols<'a>(file: &MachO<'a>, linker: &mut Linker<'a>) -> Result<(), LoadError> {
    for symbol in file.symbols() {
        let (name, symbol) = symbol?;
        if symbol.is_stab() || symbol.get_type() != N_SECT {
            continue;
        }
        let address = linker.image.address(symbol.n_value);
        if symbol.is_global() {
            linker.definitions.insert(name, address);
        }
        if !name.is_empty() && !name.starts_with("ltmp") {
            linker.image.symbols.push(Symbol::new(
                source_name(name),
                address,
                0,
                symbol.is_global(),
            ));
        }
    }
    Ok(())
}

/// The list outlives `strip`, and unlike `__unwind_info` it does not merge like neighbours.
fn add_function_starts(mut deltas: Reader<'_>, image: &mut Image) -> Result<(), LoadError> {
    let mut address = image.base;
    while !deltas.is_empty()
        && let delta @ 1.. = deltas.uleb()?
    {
        address = address.wrapping_add(delta);
        image.extents.push(address..address);
    }
    Ok(())
}

fn source_name(symbol: &str) -> &str {
    symbol.strip_prefix('_').unwrap_or(symbol)
}

impl Linker<'_> {
    /// What a pointer to `symbol` holds. A missing weak import is null, as programs expect.
    fn resolve(&mut self, symbol: &str, weak: bool) -> u64 {
        let own = self.definitions.get(symbol).copied();
        match own.or_else(|| self.image.stand_in(source_name(symbol))) {
            Some(address) => address,
            None if weak => 0,
            None => self.image.import(source_name(symbol)),
        }
    }

    fn segment(&self, index: usize) -> Result<u64, LoadError> {
        let missing = || LoadError::Malformed(format!("a fixup is in a missing segment, {index}"));
        self.segments.get(index).copied().ok_or_else(missing)
    }
}
