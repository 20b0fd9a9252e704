//! Gives thread-local variables their place. There is one thread, so it uses the file's own copy.
//!
//! Code calls through the first word of a variable's descriptor:
//!
//! ```text
//! + 16  the variable's offset
//! + 8   a key that the dynamic linker fills in: here, the address that offsets count from
//! + 0   `_tlv_bootstrap`, whose stand-in adds the two
//! ```

use goblin::mach::{
    MachO,
    constants::{
        S_THREAD_LOCAL_REGULAR, S_THREAD_LOCAL_VARIABLES, S_THREAD_LOCAL_ZEROFILL, SECTION_TYPE,
    },
};

use crate::load::{LoadError, image::Image};

const DESCRIPTOR_SIZE: u64 = 24;

pub(super) fn place(file: &MachO<'_>, image: &mut Image) -> Result<(), LoadError> {
    let (mut values, mut descriptors) = (Vec::new(), Vec::new());
    for section in file.segments.iter().filter(|segment| segment.initprot != 0).flatten() {
        let (section, data) = section?;
        let address = image.address(section.addr);
        match section.flags & SECTION_TYPE {
            S_THREAD_LOCAL_REGULAR | S_THREAD_LOCAL_ZEROFILL => values.push(address),
            S_THREAD_LOCAL_VARIABLES => descriptors.push((address, data.len() as u64)),
            _ => {}
        }
    }
    let Some(first) = values.into_iter().min() else { return Ok(()) };
    for (address, size) in descriptors {
        for index in 0..size / DESCRIPTOR_SIZE {
            image.write(address.wrapping_add(index * DESCRIPTOR_SIZE + 8), first)?;
        }
    }
    Ok(())
}
