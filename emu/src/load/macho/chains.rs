//! Applies `LC_DYLD_CHAINED_FIXUPS`, where each pointer says how to fix itself and where the next is.
//!
//! ```text
//!          63   62..51   43..36   35..0
//! rebase    0    next    high8    target
//!
//!          63   62..51   31..24   23..0
//! bind      1    next    addend   import
//! ```

use super::Linker;
use crate::load::{LoadError, reader::Reader};

/// A rebase's target is an address as the file states it.
const DYLD_CHAINED_PTR_64: u16 = 2;
/// A rebase's target is a distance from the header.
const DYLD_CHAINED_PTR_64_OFFSET: u16 = 6;
const DYLD_CHAINED_PTR_START_NONE: u16 = 0xffff;

const DYLD_CHAINED_IMPORT: u32 = 1;
const DYLD_CHAINED_IMPORT_ADDEND: u32 = 2;
const DYLD_CHAINED_IMPORT_ADDEND64: u32 = 3;

pub(super) fn apply(table: Reader<'_>, linker: &mut Linker<'_>) -> Result<(), LoadError> {
    let mut header = table;
    let version = header.u32()?;
    let starts = table.at(header.u32()?)?;
    let (mut imports, names) = (table.at(header.u32()?)?, table.at(header.u32()?)?);
    let (count, import_format, compressed) = (header.u32()?, header.u32()?, header.u32()?);
    if (version, compressed) != (0, 0) {
        return Err(LoadError::Unsupported("this version of chained fixups".into()));
    }
    let targets = (0..count).map(|_| import(&mut imports, import_format, names, linker));
    let targets = targets.collect::<Result<Vec<_>, _>>()?;

    let mut offsets = starts;
    for index in 0..offsets.u32()? {
        if let offset @ 1.. = offsets.u32()? {
            fix_segment(starts.at(offset)?, linker.segment(index as usize)?, &targets, linker)?;
        }
    }
    Ok(())
}

fn import(
    entry: &mut Reader<'_>,
    format: u32,
    names: Reader<'_>,
    linker: &mut Linker<'_>,
) -> Result<u64, LoadError> {
    let first = entry.u32()?;
    let (weak, name, addend) = match format {
        DYLD_CHAINED_IMPORT => (first >> 8, first >> 9, 0),
        DYLD_CHAINED_IMPORT_ADDEND => (first >> 8, first >> 9, entry.u32()? as i32 as u64),
        DYLD_CHAINED_IMPORT_ADDEND64 => (first >> 16, entry.u32()?, entry.u64()?),
        _ => return Err(entry.error(&format!("has the unknown import format {format}"))),
    };
    Ok(linker.resolve(names.at(name)?.name()?, weak & 1 != 0).wrapping_add(addend))
}

fn fix_segment(
    mut starts: Reader<'_>,
    segment: u64,
    imports: &[u64],
    linker: &mut Linker<'_>,
) -> Result<(), LoadError> {
    let image = &mut linker.image;
    let (_size, page_size, format) = (starts.u32()?, starts.u16()?, starts.u16()?);
    let (_offset, _max_valid_pointer) = (starts.u64()?, starts.u32()?);
    let origin = match format {
        DYLD_CHAINED_PTR_64 => image.bias,
        DYLD_CHAINED_PTR_64_OFFSET => image.base,
        _ => {
            return Err(LoadError::Unsupported(format!(
                "chained fixups of format {format}, such as arm64e's signed pointers"
            )));
        }
    };
    for page in 0..u64::from(starts.u16()?) {
        let first = starts.u16()?;
        if first == DYLD_CHAINED_PTR_START_NONE {
            continue;
        }
        let mut address = segment.wrapping_add(page * u64::from(page_size) + u64::from(first));
        loop {
            let link = u64::from_le_bytes(*image.word(address)?);
            let field = |low: u32, width: u32| link >> low & ((1 << width) - 1);
            let value = if field(63, 1) == 0 {
                origin.wrapping_add(field(0, 36)) | field(36, 8) << 56
            } else {
                let import = imports.get(field(0, 24) as usize);
                import.ok_or_else(|| starts.error("lacks an import"))?.wrapping_add(field(24, 8))
            };
            image.write(address, value)?;
            match field(51, 12) {
                0 => break,
                next => address += 4 * next,
            }
        }
    }
    Ok(())
}
