//! Encodes one function's rows.

use unwind_core::Arch;

use super::{
    Version,
    dwarf::{Entry, PLT_ENTRY, Row, Sum},
};

pub(super) struct Function {
    pub start: u64,
    pub size: u32,
    pub info: u8,
    pub is_flexible: bool,
    /// Zero unless the rows repeat.
    pub block_size: u8,
    pub row_count: u16,
    pub rows: Vec<u8>,
}

impl Function {
    /// `None` if this version cannot describe it.
    pub fn new(arch: Arch, version: Version, entry: &Entry) -> Option<Self> {
        let is_flexible =
            entry.rows.iter().filter_map(|row| row.1).any(|row| offsets(arch, row).is_none());
        if version < Version::Three && (is_flexible || entry.is_signal_frame) {
            return None;
        }
        let size = (entry.range.end - entry.range.start) as u32;
        let start_power = u8::from(size > 0x100) + u8::from(size > 0x1_0000);
        let mut rows = Vec::new();
        for &(start, row) in &entry.rows {
            let words = match row {
                None if version == Version::One => return None,
                None => Vec::new(),
                Some(row) if is_flexible => pairs(row)?,
                Some(row) => offsets(arch, row)?,
            };
            let fits = |bits: u32| words.iter().all(|word| matches!(word >> (bits - 1), 0 | -1));
            let power = (0..3).find(|power| fits(8 << power))?;
            // A flexible row has its base in a control word instead.
            let counts_from_sp =
                !is_flexible && row.is_none_or(|row| row.cfa.base != Some(arch.frame_pointer()));
            let is_signed = row.is_some_and(|row| row.is_signed);
            let (count, flags) = (words.len() as u8, u8::from(is_signed) << 7);
            rows.extend(&start.to_le_bytes()[..1 << start_power]);
            rows.push(flags | power << 5 | count << 1 | u8::from(counts_from_sp));
            words.iter().for_each(|word| rows.extend(&word.to_le_bytes()[..1 << power]));
        }
        Some(Self {
            start: entry.range.start,
            size,
            info: u8::from(entry.is_signal_frame) << 7
                | u8::from(entry.has_b_key) << 5
                | u8::from(entry.repeats) << 4
                | start_power,
            is_flexible,
            block_size: if entry.repeats { PLT_ENTRY } else { 0 },
            row_count: entry.rows.len().try_into().ok()?,
            rows,
        })
    }
}

/// The words of an ordinary row, if it can be one.
fn offsets(arch: Arch, row: Row) -> Option<Vec<i64>> {
    let Row { cfa, return_address, frame_pointer, .. } = row;
    let has_usual_base = [arch.stack_pointer(), arch.frame_pointer()].map(Some).contains(&cfa.base);
    // A word is known by its place, and on x86-64 the return address has none.
    let has_places = match arch {
        Arch::X86_64 => return_address.is_none(),
        Arch::Aarch64 => return_address.is_some() || frame_pointer.is_none(),
    };
    let slot = |sum: Sum| (sum.base.is_none() && sum.is_in_memory).then_some(sum.offset);
    let cfa = (has_usual_base && !cfa.is_in_memory && has_places).then_some(cfa.offset);
    [cfa].into_iter().chain(return_address.map(slot)).chain(frame_pointer.map(slot)).collect()
}

/// The words of a flexible row: a control word and an offset for each rule.
fn pairs(row: Row) -> Option<Vec<i64>> {
    let pair = |sum: Sum| {
        let base = sum.base.map_or(0, |register| i64::from(register.0) << 3 | 1);
        let control = base | i64::from(sum.is_in_memory) << 1;
        (control != 0).then_some([control, sum.offset])
    };
    let mut words = pair(row.cfa)?.to_vec();
    match row.return_address {
        Some(sum) => words.extend(pair(sum)?),
        // A lone zero keeps the place.
        None => words.extend(row.frame_pointer.and(Some(0))),
    }
    if let Some(sum) = row.frame_pointer {
        words.extend(pair(sum)?);
    }
    Some(words)
}
