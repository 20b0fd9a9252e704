//! Writes a unit's unwind sections, as its system's assembler and linker would.

mod compact_encoding;
mod eh_frame;
mod procedure;
pub(crate) mod sframe;
mod unwind_info;
mod windows;

use procedure::Procedure;
use unwind_core::{Arch, Module, Os, Section};

use super::{Item, Unit, layout::Layout};
use crate::Error;

/// The room for a PE or Mach-O header before the code. Readers take an offset of 0 for none.
const HEADER_SIZE: u64 = 0x1000;

/// A module whose sections are being added, each after the one before.
struct Image {
    base: u64,
    end: u64,
    sections: Vec<Section>,
}

impl Image {
    /// Where the next section will start.
    fn next_address(&self) -> u64 {
        self.end.next_multiple_of(16)
    }

    fn push(&mut self, name: &str, data: &[u8]) {
        let address = self.next_address();
        self.end = address + data.len() as u64;
        self.sections.push(Section { name: name.into(), address, data: data.into() });
    }

    /// An address as an offset from the module's header.
    fn relative(&self, address: u64) -> u32 {
        (address - self.base) as u32
    }
}

pub(super) fn module(
    arch: Arch,
    os: Os,
    unit: &Unit,
    layouts: &[Layout<'_>],
    code: &[u8],
) -> Result<Option<Module>, Error> {
    if !layouts.iter().any(|layout| layout.listing.tables) {
        return Ok(None);
    }
    let name = if os == Os::Macos { "__text" } else { ".text" }.into();
    let text = Section { name, address: unit.address, data: code.into() };
    let end = unit.address + code.len() as u64;
    let base = unit.address.saturating_sub(if os == Os::Linux { 0 } else { HEADER_SIZE });
    let mut image = Image { base, end, sections: vec![text] };

    let (mut dwarf, mut seh) = (Vec::new(), Vec::new());
    for layout in layouts.iter().filter(|layout| layout.listing.tables) {
        let has = |is: fn(&Item) -> bool| layout.listing.items.iter().any(is);
        if os != Os::Windows || has(|item| matches!(item, Item::Cfi(_))) {
            dwarf.extend(Procedure::split(layout)?);
        }
        if os == Os::Windows && has(|item| matches!(item, Item::Seh(_))) {
            seh.extend(Procedure::split(layout)?);
        }
    }
    let frames = eh_frame::EhFrame::new(arch, &dwarf, image.next_address())?;
    if os == Os::Macos {
        image.push("__eh_frame", &frames.bytes);
        let entries = dwarf.iter().zip(&frames.entries).map(|(procedure, fde)| {
            let code = &code[(procedure.range.start - unit.address) as usize..];
            let encoding = compact_encoding::encode(arch, procedure, code, fde.offset);
            (procedure.range.clone(), encoding)
        });
        let functions = layouts.iter().map(Layout::range);
        image.push("__unwind_info", &unwind_info::write(&image, entries, functions));
    } else if os != Os::Windows || !dwarf.is_empty() {
        image.push(".eh_frame", &frames.bytes);
        image.push(".eh_frame_hdr", &frames.header(image.next_address()));
    }
    if os == Os::Windows {
        windows::write(arch, &seh, &mut image)?;
    }
    let mut module = Module::new(&unit.name, unit.address..image.end, image.sections);
    module.base = base;
    Ok(Some(module))
}

/// One `.eh_frame` at `address` with the entries of several units', then its `.eh_frame_hdr`.
pub(crate) fn join_eh_frames(sections: &[&Section], address: u64) -> Vec<Section> {
    let frames = eh_frame::EhFrame::join(sections, address);
    let mut image = Image { base: address, end: address, sections: Vec::new() };
    image.push(".eh_frame", &frames.bytes);
    image.push(".eh_frame_hdr", &frames.header(image.next_address()));
    image.sections
}

fn push_words(bytes: &mut Vec<u8>, words: impl IntoIterator<Item = u32>) {
    bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
}
