//! Reads PE images.

use std::ops::Range;

use goblin::pe::{
    PE,
    data_directories::DataDirectory,
    options::ParseOptions,
    section_table::{IMAGE_SCN_MEM_EXECUTE, IMAGE_SCN_MEM_WRITE},
    symbol::{IMAGE_SYM_CLASS_EXTERNAL, IMAGE_SYM_CLASS_STATIC},
};
use unwind_core::{Arch, Os};

use super::{
    LoadError,
    format::part,
    image::{Access, Image, MAX_SIZE, Symbol, THREAD_DATA},
    reader::Reader,
};
use crate::model::program::Segment;

const IMAGE_REL_BASED_ABSOLUTE: u8 = 0;
const IMAGE_REL_BASED_DIR64: u8 = 10;

pub(super) fn read(bytes: &[u8], arch: Arch) -> Result<Image, LoadError> {
    let mut options =
        ParseOptions::default().with_parse_tls_data(false).with_parse_resources(false);
    options.parse_attribute_certificates = false;
    let pe = PE::parse_with_opts(bytes, &options)?;
    let header = pe.header.optional_header.filter(|_| pe.is_64);
    let header = header.ok_or_else(|| LoadError::malformed("there is no PE32+ header"))?;

    let mut image =
        Image::new(arch, Os::Windows, pe.image_base, "a PE image cannot start by itself");
    let size = header.windows_fields.size_of_headers.into();
    let headers = part(bytes, 0, size, "the header")?;
    image.map(image.base, size, headers, Access { writable: false, executable: false })?;
    map_sections(&pe, bytes, &mut image)?;
    if let Some(directory) = header.data_directories.get_exception_table() {
        add_function_table(directory, &mut image)?;
    }
    add_symbols(&pe, bytes, &mut image)?;
    if image.bias != 0 {
        relocate(&pe, &mut image)?;
    }
    for import in &pe.imports {
        let address = (image.stand_in(&import.name))
            .unwrap_or_else(|| image.import(&format!("{}!{}", import.dll, import.name)));
        image.write(image.base + import.offset as u64, address)?;
    }
    let tls = header.data_directories.get_tls_table();
    // A damaged directory matters only to code that has thread-locals, which then faults.
    let thread_locals = tls.and_then(|directory| thread_locals(directory, &image).ok());
    add_thread_block(thread_locals, &mut image);
    Ok(image)
}

fn map_sections(pe: &PE<'_>, bytes: &[u8], image: &mut Image) -> Result<(), LoadError> {
    for section in &pe.sections {
        let name = section.name().unwrap_or_default();
        let address = image.base + u64::from(section.virtual_address);
        let size = match section.virtual_size {
            0 => section.size_of_raw_data,
            size => size,
        };
        let (offset, stored) = (section.pointer_to_raw_data, section.size_of_raw_data.min(size));
        let data = part(bytes, offset.into(), stored.into(), &format!("section `{name}`"))?;
        let access = Access {
            writable: section.characteristics & IMAGE_SCN_MEM_WRITE != 0,
            executable: section.characteristics & IMAGE_SCN_MEM_EXECUTE != 0,
        };
        image.map(address, size.into(), data, access)?;
        image.add_section(name, address, data)?;
        if access.executable {
            image.code.push(address..address + u64::from(size));
        }
    }
    Ok(())
}

/// The exception directory is the function table, whichever section the linker put it in.
fn add_function_table(directory: &DataDirectory, image: &mut Image) -> Result<(), LoadError> {
    let address = image.base + u64::from(directory.virtual_address);
    let rest = image.bytes_from(address).unwrap_or_default();
    let table = part(rest, 0, directory.size.into(), "the exception directory")?.to_vec();
    image.sections.retain(|section| section.name != ".pdata");
    image.add_section(".pdata", address, &table)?;
    let mut entries = Reader::new(&table, "the exception directory");
    // A damaged table is for unwinders to trip over, so it only ends the list.
    while let Ok(extent) = extent(&mut entries, image) {
        image.extents.push(extent);
    }
    Ok(())
}

fn extent(entry: &mut Reader<'_>, image: &Image) -> Result<Range<u64>, LoadError> {
    let start = image.base + u64::from(entry.u32()?);
    let second = u64::from(entry.u32()?);
    let end = match image.arch {
        Arch::X86_64 => entry.u32().map(|_unwind_info| image.base + second)?,
        Arch::Aarch64 if second & 3 != 0 => start + (second >> 2 & 0x7ff) * 4,
        Arch::Aarch64 => {
            let record = image.bytes_from(image.base + second).unwrap_or_default();
            start + u64::from(Reader::new(record, "`.xdata`").u32()? & 0x3_ffff) * 4
        }
    };
    Ok(start..end)
}

fn add_symbols(pe: &PE<'_>, bytes: &[u8], image: &mut Image) -> Result<(), LoadError> {
    let coff = &pe.header.coff_header;
    if let (Some(symbols), Some(names)) = (coff.symbols(bytes)?, coff.strings(bytes)?) {
        for (_, short_name, symbol) in symbols.iter() {
            // goblin subtracts 4 from a long name's offset without a check.
            let long_name = || {
                let offset = u32::from_le_bytes(*symbol.name.last_chunk()?).checked_sub(4)?;
                names.get_at(offset as usize)
            };
            let index = usize::try_from(symbol.section_number).ok().and_then(|n| n.checked_sub(1));
            let global = symbol.storage_class == IMAGE_SYM_CLASS_EXTERNAL;
            if let Some(name) = short_name.or_else(long_name)
                && let Some(section) = index.and_then(|index| pe.sections.get(index))
                && (global || symbol.storage_class == IMAGE_SYM_CLASS_STATIC)
                && !name.starts_with(['.', '$'])
            {
                let offset = u64::from(section.virtual_address) + u64::from(symbol.value);
                image.symbols.push(Symbol::new(name, image.base + offset, 0, global));
            }
        }
    }
    // One function may have several table entries, so full symbols give the better bounds.
    if !image.symbols.is_empty() {
        image.extents.clear();
    }
    for export in pe.exports.iter().filter(|export| export.reexport.is_none()) {
        let address = image.base + export.rva as u64;
        let extent = image.extents.iter().find(|extent| extent.start == address);
        let size = extent.map_or(0, |extent| extent.end.saturating_sub(address));
        image.symbols.extend(export.name.map(|name| Symbol::new(name, address, size, true)));
    }
    Ok(())
}

fn relocate(pe: &PE<'_>, image: &mut Image) -> Result<(), LoadError> {
    for block in pe.relocation_data.iter().flat_map(|data| data.blocks()) {
        let block = block?;
        for word in block.words() {
            let word = word?;
            let offset = u64::from(block.rva) + u64::from(word.offset());
            match word.reloc_type() {
                IMAGE_REL_BASED_ABSOLUTE => {}
                IMAGE_REL_BASED_DIR64 => image.rebase(image.base + offset)?,
                other => return Err(LoadError::Unsupported(format!("relocation type {other}"))),
            }
        }
    }
    Ok(())
}

/// The first values of the thread-local variables, and how many zero bytes follow them.
fn thread_locals(directory: &DataDirectory, image: &Image) -> Result<(Vec<u8>, u32), LoadError> {
    let what = "the TLS directory";
    let bytes = image.bytes_from(image.base + u64::from(directory.virtual_address));
    let mut fields = Reader::new(bytes.unwrap_or_default(), what);
    let (start, end) = (fields.u64()?, fields.u64()?);
    let (_index, _callbacks, zeros) = (fields.u64()?, fields.u64()?, fields.u32()?);
    let values =
        part(image.bytes_from(start).unwrap_or_default(), 0, end.wrapping_sub(start), what)?;
    if u64::from(zeros) > MAX_SIZE {
        return Err(LoadError::TooLarge { what, size: zeros.into(), limit: MAX_SIZE });
    }
    Ok((values.into(), zeros))
}

/// `__chkstk` reads the stack's limit from the thread's block. With zero it touches no page.
///
/// ```text
/// + 0x4000  the image's thread-locals
/// + 0x2000  a pointer to them: the image's TLS index is 0
/// + 0x58    a pointer to that
/// + 0x30    a pointer to the block itself
/// ```
fn add_thread_block(thread_locals: Option<(Vec<u8>, u32)>, image: &mut Image) {
    const SLOTS: usize = 0x2000;
    const VARIABLES: usize = 0x4000;
    let (mut block, mut pointers, mut zeros) = (vec![0; SLOTS], vec![(0x30, 0)], 0);
    if let Some((values, count)) = thread_locals {
        block.resize(VARIABLES, 0);
        block.extend(values);
        pointers.extend([(0x58, SLOTS), (SLOTS, VARIABLES)]);
        zeros = count;
    }
    for (place, target) in pointers {
        block[place..][..8].copy_from_slice(&(THREAD_DATA + target as u64).to_le_bytes());
    }
    let mut segment = Segment::data(THREAD_DATA, block);
    segment.range.end += u64::from(zeros);
    image.thread = Some((THREAD_DATA, segment));
}
