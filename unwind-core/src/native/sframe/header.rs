//! The start of a section, which is the same in every version.
//!
//! ```text
//!  0  magic, version, flags
//!  4  ABI, fixed offsets of the frame pointer and the return address, length of the auxiliary header
//!  8  number of entries, number of rows, length of the rows
//! 20  offsets of the entries and of the rows, from the end of the auxiliary header
//! 28  the auxiliary header
//! ```

use core::ops::Range;

use crate::Arch;
use crate::native::table::{Fault, read, read_u32};

const MAGIC: u16 = 0xdee2;
const SIZE: usize = 28;

const SORTED: u8 = 1;
const FRAME_POINTER: u8 = 2;
const START_IS_PC_RELATIVE: u8 = 4;

pub(super) struct Header {
    pub version: u8,
    /// Whether a function's address counts from the field that states it, and not from the section.
    pub start_is_pc_relative: bool,
    /// Where every function keeps it, from the CFA. Rows then leave it out.
    pub fixed_frame_pointer: Option<i64>,
    pub fixed_return_address: Option<i64>,
    pub entry_size: usize,
    /// Both lie inside the section.
    pub entries: Range<usize>,
    pub rows: Range<usize>,
}

impl Header {
    pub fn read(data: &[u8], arch: Arch) -> Result<Self, Fault> {
        let [low, high, version, flags, abi, frame_pointer, return_address, auxiliary] =
            read(data, 0)?;
        if u16::from_be_bytes([low, high]) == MAGIC {
            return Err(Fault::Unsupported("big-endian SFrame"));
        } else if u16::from_le_bytes([low, high]) != MAGIC {
            return Err(Fault::Malformed("the section does not start with SFrame's magic number"));
        }
        let (entry_size, known_flags) = match version {
            1 => (17, SORTED | FRAME_POINTER),
            2 => (20, SORTED | FRAME_POINTER | START_IS_PC_RELATIVE),
            3 => (16, SORTED | START_IS_PC_RELATIVE),
            _ => return Err(Fault::Unsupported("a version of SFrame other than 1, 2 and 3")),
        };
        // A new flag can change what every address means, as the last one did.
        if flags & !known_flags != 0 {
            return Err(Fault::Unsupported("a flag that its version of SFrame does not define"));
        }
        if !matches!((arch, abi), (Arch::Aarch64, 2) | (Arch::X86_64, 3)) {
            return Err(Fault::Malformed("the section is for another architecture"));
        }
        let part = |offset_field, count_field, size: usize| {
            let start = (SIZE + usize::from(auxiliary)) as u64;
            let start = start + u64::from(read_u32(data, offset_field)?);
            let end = start + u64::from(read_u32(data, count_field)?) * size as u64;
            if end > data.len() as u64 {
                return Err(Fault::Malformed("the header states more than the section holds"));
            }
            Ok(start as usize..end as usize)
        };
        let (entries, rows) = (part(20, 8, entry_size)?, part(24, 16, 1)?);
        // A linker that does not know the format puts its inputs end to end.
        let rest = data[entries.end.max(rows.end)..].iter().skip_while(|&&byte| byte == 0);
        if rest.take(2).eq(&MAGIC.to_le_bytes()) {
            return Err(Fault::Malformed("the linker has not merged the SFrame of its inputs"));
        }
        let fixed = |byte: u8| (byte != 0).then_some(byte.cast_signed().into());
        Ok(Self {
            version,
            start_is_pc_relative: flags & START_IS_PC_RELATIVE != 0,
            fixed_frame_pointer: fixed(frame_pointer),
            fixed_return_address: fixed(return_address),
            entry_size,
            entries,
            rows,
        })
    }
}
