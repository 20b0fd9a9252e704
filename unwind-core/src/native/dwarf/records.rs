//! Splits a call frame section into records by their lengths alone, so that one that cannot be read
//! hides no other.

use core::{iter, ops::Range};

use gimli::{LittleEndian, Reader};

use super::section::{Bytes, Flavor};

/// A CIE or an FDE.
pub(super) struct Record {
    /// Where it starts in the section.
    pub offset: usize,
    pub is_cie: bool,
    /// What follows the CIE's id, or the FDE's pointer to its CIE.
    pub body: Range<usize>,
}

/// The records of `data`. An error is the last item.
pub(super) fn records(data: &[u8], flavor: Flavor) -> impl Iterator<Item = gimli::Result<Record>> {
    let mut rest = Bytes::new(data, LittleEndian);
    iter::from_fn(move || {
        let record = next(&mut rest, data.len(), flavor);
        if !matches!(record, Ok(Some(_))) {
            rest.empty();
        }
        record.transpose()
    })
}

fn next(rest: &mut Bytes<'_>, size: usize, flavor: Flavor) -> gimli::Result<Option<Record>> {
    while !rest.is_empty() {
        let offset = size - rest.len();
        let (length, format) = rest.read_initial_length()?;
        let mut body = rest.split(length)?;
        let is_cie = match (flavor, length) {
            (Flavor::EhFrame, 0) => break,
            // Linkers leave zeros between the contributions of object files.
            (Flavor::DebugFrame, 0) => continue,
            (Flavor::EhFrame, _) => body.read_u32()? == 0,
            (Flavor::DebugFrame, _) => {
                body.split(format.word_size().into())?.iter().all(|&byte| byte == 0xff)
            }
        };
        let end = size - rest.len();
        return Ok(Some(Record { offset, is_cie, body: end - body.len()..end }));
    }
    Ok(None)
}
