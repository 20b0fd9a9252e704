//! Lays out the thread's data for a file whose own start-up code does not run.
//!
//! ```text
//! x86-64    | variables | control block, which starts with a pointer to itself
//!                       ^ fs
//! aarch64   | control block | variables
//!           ^ tpidr_el0
//! ```

use goblin::elf::{Elf, program_header::PT_TLS};
use unwind_core::Arch;

use crate::{
    load::{
        LoadError,
        format::part,
        image::{Image, THREAD_DATA},
    },
    model::program::Segment,
};

/// Zeros on each side, where C libraries keep the stack protector's canary and their own fields.
const MARGIN: usize = 0x1000;
const MAX_SIZE: u64 = 16 << 20;

/// Returns the distance from the thread pointer to the variables, wrapping.
pub(super) fn lay_out(elf: &Elf<'_>, bytes: &[u8], image: &mut Image) -> Result<u64, LoadError> {
    let (mut initial, mut size, mut align) = (&[][..], 0, 1);
    if let Some(header) = elf.program_headers.iter().find(|header| header.p_type == PT_TLS) {
        initial = part(bytes, header.p_offset, header.p_filesz, "the thread-local data")?;
        (size, align) = (header.p_memsz.max(header.p_filesz), header.p_align.max(1));
    }
    if size.max(align) > MAX_SIZE {
        let size = size.max(align);
        return Err(LoadError::TooLarge { what: "the thread-local data", size, limit: MAX_SIZE });
    }
    let (size, align) = (size.next_multiple_of(align) as usize, align as usize);
    let start = MARGIN.next_multiple_of(align);
    let (pointer, variables) = match image.arch {
        Arch::X86_64 => (start + size, start),
        Arch::Aarch64 => (start, start + 16_usize.next_multiple_of(align)),
    };
    let mut data = vec![0; variables + size + MARGIN];
    data[variables..][..initial.len()].copy_from_slice(initial);
    let address = THREAD_DATA + pointer as u64;
    if image.arch == Arch::X86_64 {
        data[pointer..][..8].copy_from_slice(&address.to_le_bytes());
    }
    image.thread = Some((address, Segment::data(THREAD_DATA, data)));
    Ok((variables as u64).wrapping_sub(pointer as u64))
}
