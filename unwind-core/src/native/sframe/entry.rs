//! A function descriptor entry. Each field is given with its size in bytes.
//!
//! ```text
//! version 1  start 4, size 4, offset of the rows 4, their number 4, info 1
//! version 2  the same, then the size of a repeated block 1, padding 2
//! version 3  start 8, size 4, offset of the rows 4
//!            and before the rows: their number 2, info 1, type 1, the size of a repeated block 1
//! ```

use core::ops::Range;

use super::{header::Header, row::Row};
use crate::native::table::{Fault, bits, read, read_u16, read_u32};

pub(super) struct Entry<'a> {
    /// From its first row to the end of all rows.
    rows: &'a [u8],
    row_count: u32,
    /// The bytes that the start of a row takes.
    start_width: usize,
    lookup: Lookup,
    /// Whether rows name their base registers.
    pub is_flexible: bool,
    pub is_signal_frame: bool,
}

/// How an instruction's offset in the function is compared with the start of a row.
#[derive(Clone, Copy)]
enum Lookup {
    Increasing,
    /// The rows describe one block of this size, which repeats, as in a PLT.
    Repeating(u64),
    /// Version 1 has no size of a block. A row holds where the address has every bit of its start.
    Masked,
}

/// The code of the entry that lies `offset` bytes into a section at `address`.
pub(super) fn extent(
    data: &[u8],
    header: &Header,
    offset: usize,
    address: u64,
) -> Result<Range<u64>, Fault> {
    let (distance, size) = match header.version {
        3 => (i64::from_le_bytes(read(data, offset)?), read_u32(data, offset + 8)?),
        _ => (i32::from_le_bytes(read(data, offset)?).into(), read_u32(data, offset + 4)?),
    };
    let origin = address.wrapping_add(if header.start_is_pc_relative { offset as u64 } else { 0 });
    let start = origin.wrapping_add_signed(distance);
    Ok(start..start.saturating_add(size.into()))
}

impl<'a> Entry<'a> {
    pub fn read(data: &'a [u8], header: &Header, offset: usize) -> Result<Self, Fault> {
        let rows_from = |field| {
            let first = read_u32(data, offset + field)? as usize;
            data[header.rows.clone()].get(first..).ok_or(Fault::CUT_SHORT)
        };
        let (rows, row_count, [info, kind, block_size]) = if header.version == 3 {
            let rows = rows_from(12)?;
            let (count, attributes) = (read_u16(rows, 0)?, read(rows, 2)?);
            (&rows[5..], count.into(), attributes)
        } else {
            let [info] = read(data, offset + 16)?;
            let [block_size] = if header.version == 2 { read(data, offset + 17)? } else { [0] };
            (rows_from(8)?, read_u32(data, offset + 12)?, [info, 0, block_size])
        };
        let info = u32::from(info);
        Ok(Self {
            rows,
            row_count,
            start_width: match bits(info, 0, 4) {
                power @ 0..=2 => 1 << power,
                _ => return Err(Fault::Unsupported("an unknown type of SFrame row")),
            },
            lookup: match (bits(info, 4, 1), header.version, block_size) {
                (0, ..) => Lookup::Increasing,
                (_, 1, _) => Lookup::Masked,
                (.., 0) => return Err(Fault::Malformed("a repeated block has no size")),
                (.., size) => Lookup::Repeating(size.into()),
            },
            is_flexible: match bits(kind.into(), 0, 5) {
                kind @ 0..=1 => kind == 1,
                _ => return Err(Fault::Unsupported("an unknown type of SFrame entry")),
            },
            is_signal_frame: header.version == 3 && bits(info, 7, 1) == 1,
        })
    }

    /// Version 3 marks the outermost frame by an ordinary entry with no rows. But the GNU assembler
    /// also writes one for a signal trampoline that it cannot describe, and that has a caller.
    pub fn is_outermost(&self, header: &Header) -> bool {
        header.version == 3 && !self.is_flexible && !self.is_signal_frame && self.row_count == 0
    }

    /// The row for the instruction at `address`, in a function that starts at `function`.
    pub fn row(&self, function: u64, address: u64) -> Result<Option<Row<'a>>, Fault> {
        let (mut rest, mut previous, mut found) = (self.rows, 0, None);
        for _ in 0..self.row_count {
            let row = Row::take(&mut rest, self.start_width)?;
            if row.start < previous {
                return Err(Fault::Malformed("a function's rows are out of order"));
            }
            previous = row.start;
            let position = match self.lookup {
                Lookup::Increasing => address - function,
                Lookup::Repeating(size) => (address - function) % size,
                Lookup::Masked => address & row.start,
            };
            if position >= row.start {
                found = Some(row);
            }
        }
        Ok(found)
    }
}
