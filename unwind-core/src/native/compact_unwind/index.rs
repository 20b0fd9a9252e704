//! Finds a function's encoding in `__unwind_info`: a list of pages, each a list of functions.

use crate::native::table::{Fault, bits, read_u16, read_u32};

/// A function, or a run of functions with the same encoding.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Where it starts, from the module's base.
    pub start: u32,
    pub encoding: u32,
}

const REGULAR_PAGE: u32 = 2;
const COMPRESSED_PAGE: u32 = 3;

/// The entry that covers the code `offset` bytes from the module's base.
pub(super) fn find(section: &[u8], offset: u32) -> Result<Option<Entry>, Fault> {
    let header = |index: usize| read_u32(section, 4 * index).map(|word| word as usize);
    if header(0)? != 1 {
        return Err(Fault::Unsupported("a version other than 1"));
    }
    let pages = array::<12>(section, header(5)?, header(6)?)?;
    let after = pages.partition_point(|page| first_word(page) <= offset);
    // The last of the list is no page: it says where the code ends.
    let Some(page) = pages[..after].last().filter(|_| after < pages.len()) else { return Ok(None) };
    let page_start = first_word(page);
    let page = section.get(read_u32(page, 4)? as usize..).ok_or(Fault::CUT_SHORT)?;
    let field = |at| read_u16(page, at).map(usize::from);
    match read_u32(page, 0)? {
        REGULAR_PAGE => {
            let entries = array::<8>(page, field(4)?, field(6)?)?;
            let after = entries.partition_point(|entry| first_word(entry) <= offset);
            let Some(entry) = entries[..after].last() else { return Ok(None) };
            Ok(Some(Entry { start: first_word(entry), encoding: read_u32(entry, 4)? }))
        }
        COMPRESSED_PAGE => {
            let entries = array::<4>(page, field(4)?, field(6)?)?;
            let start = |entry: &[u8; 4]| page_start.wrapping_add(bits(first_word(entry), 0, 24));
            let after = entries.partition_point(|entry| start(entry) <= offset);
            let Some(entry) = entries[..after].last() else { return Ok(None) };
            // The top byte counts through the encodings common to all pages, then the page's own.
            let common = array::<4>(section, header(1)?, header(2)?)?;
            let own = array::<4>(page, field(8)?, field(10)?)?;
            let encoding = common.iter().chain(own).nth(entry[3].into()).map(first_word);
            let encoding = encoding.ok_or(Fault::Malformed("an entry names no encoding"))?;
            Ok(Some(Entry { start: start(entry), encoding }))
        }
        _ => Err(Fault::Malformed("a page is neither regular nor compressed")),
    }
}

fn array<const N: usize>(data: &[u8], offset: usize, count: usize) -> Result<&[[u8; N]], Fault> {
    data.get(offset..).and_then(|rest| rest.as_chunks().0.get(..count)).ok_or(Fault::CUT_SHORT)
}

fn first_word<const N: usize>(entry: &[u8; N]) -> u32 {
    u32::from_le_bytes([entry[0], entry[1], entry[2], entry[3]])
}
