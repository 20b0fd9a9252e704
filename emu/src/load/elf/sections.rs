//! Finds an ELF file's code and unwind tables, with or without section headers.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};
use goblin::elf::{
    Elf,
    program_header::PT_GNU_EH_FRAME,
    section_header::{SHF_COMPRESSED, SHT_NOBITS},
};
use object::elf::PT_GNU_SFRAME;

use super::{debug, plt};
use crate::load::{
    LoadError,
    format::part,
    image::{Image, Symbol},
};

pub(super) fn read(elf: &Elf<'_>, bytes: &[u8], image: &mut Image) -> Result<(), LoadError> {
    if elf.section_headers.is_empty() {
        from_segments(elf, bytes, image)?;
    } else {
        from_section_headers(elf, bytes, image)?;
    }
    if let Some(table) = image.sections.iter().find(|section| section.name == ".eh_frame") {
        image.extents = extents(&table.data, table.address);
    }
    Ok(())
}

fn from_section_headers(elf: &Elf<'_>, bytes: &[u8], image: &mut Image) -> Result<(), LoadError> {
    for header in elf.section_headers.iter().filter(|header| header.sh_type != SHT_NOBITS) {
        let name = elf.shdr_strtab.get_at(header.sh_name).unwrap_or_default();
        let data = || part(bytes, header.sh_offset, header.sh_size, &format!("section `{name}`"));
        if header.is_alloc() {
            let address = image.address(header.sh_addr);
            image.add_section(name, address, data()?)?;
            if header.is_executable() {
                image.code.push(address..address + header.sh_size);
            }
            if plt::is_table(name) {
                image.symbols.push(Symbol::new(name, address, header.sh_size, false));
            }
        } else if name == ".debug_frame" && header.sh_flags & u64::from(SHF_COMPRESSED) == 0 {
            image.add_section(name, 0, data()?)?;
        } else if name == ".debug_frame" || name == ".zdebug_frame" {
            debug::add_frame_table(bytes, image)?;
        }
    }
    Ok(())
}

/// Does as a running program's own unwinder does: `PT_GNU_EH_FRAME` leads to `.eh_frame`, and
/// `PT_GNU_SFRAME` is `.sframe`.
fn from_segments(elf: &Elf<'_>, bytes: &[u8], image: &mut Image) -> Result<(), LoadError> {
    for segment in image.segments.clone().iter().filter(|segment| segment.executable) {
        image.add_section(".text", segment.range.start, &segment.data)?;
        image.code.push(segment.range.clone());
    }
    if let Some(header) = elf.program_headers.iter().find(|h| h.p_type == PT_GNU_SFRAME.0) {
        let table = part(bytes, header.p_offset, header.p_filesz, "`.sframe`")?;
        image.add_section(".sframe", image.address(header.p_vaddr), table)?;
    }
    let Some(header) = elf.program_headers.iter().find(|h| h.p_type == PT_GNU_EH_FRAME) else {
        return Ok(());
    };
    let address = image.address(header.p_vaddr);
    let index = part(bytes, header.p_offset, header.p_filesz, "`.eh_frame_hdr`")?;
    image.add_section(".eh_frame_hdr", address, index)?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(address);
    let table = EhFrameHdr::new(index, LittleEndian)
        .parse(&bases, 8)
        .and_then(|index| index.eh_frame_ptr().direct())
        .map_err(|error| LoadError::Malformed(format!("`.eh_frame_hdr`: {error}")))?;
    let data = image.bytes_from(table).unwrap_or_default().to_vec();
    image.add_section(".eh_frame", table, &data)
}

/// The range of each FDE. A damaged table is for unwinders to trip over, so it only ends the list.
fn extents(table: &[u8], address: u64) -> Vec<Range<u64>> {
    let table = EhFrame::new(table, LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(address);
    let mut entries = table.entries(&bases);
    let mut extents = Vec::new();
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(fde) = partial.parse(EhFrame::cie_from_offset)
        {
            extents.push(fde.initial_address()..fde.end_address());
        }
    }
    extents
}
