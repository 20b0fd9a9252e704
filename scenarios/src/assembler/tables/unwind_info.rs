//! Writes Apple's `__unwind_info`: an index of compressed pages, each with its own encodings.

use std::{collections::BTreeMap, ops::Range};

use super::{Image, push_words};

const HEADER_SIZE: u32 = 28;
const INDEX_ENTRY_SIZE: u32 = 12;
const PAGE_HEADER_SIZE: u32 = 12;
const COMPRESSED_PAGE: u32 = 3;

/// An entry picks its encoding with one byte.
const ENTRIES_PER_PAGE: usize = 255;

/// The section for these encodings. Whatever else `functions` cover gets the null encoding.
pub(super) fn write(
    image: &Image,
    encodings: impl Iterator<Item = (Range<u64>, u32)>,
    functions: impl Iterator<Item = Range<u64>>,
) -> Vec<u8> {
    // An entry has no length: it lasts until the next one.
    let functions: Vec<_> = functions.filter(|function| !function.is_empty()).collect();
    let mut entries: BTreeMap<_, _> = functions.iter().map(|f| (f.start, 0)).collect();
    for (range, encoding) in encodings {
        entries.insert(range.start, encoding);
        if functions.binary_search_by_key(&range.end, |function| function.end).is_err() {
            entries.insert(range.end, 0);
        }
    }
    let entries: Vec<_> = entries.into_iter().map(|(at, e)| (image.relative(at), e)).collect();
    let end = functions.last().map_or(0, |function| image.relative(function.end));

    let index_count = entries.len().div_ceil(ENTRIES_PER_PAGE) as u32 + 1;
    let index_end = HEADER_SIZE + index_count * INDEX_ENTRY_SIZE;
    let (mut bytes, mut pages) = (Vec::new(), Vec::new());
    // The version, no common encodings, no personalities, and the index.
    push_words(&mut bytes, [1, HEADER_SIZE, 0, HEADER_SIZE, 0, HEADER_SIZE, index_count]);
    for entries in entries.chunks(ENTRIES_PER_PAGE) {
        push_words(&mut bytes, [entries[0].0, index_end + pages.len() as u32, index_end]);
        page(entries, &mut pages);
    }
    push_words(&mut bytes, [end, 0, index_end]);
    bytes.extend(pages);
    bytes
}

fn page(entries: &[(u32, u32)], out: &mut Vec<u8>) {
    let mut encodings: Vec<u32> = entries.iter().map(|entry| entry.1).collect();
    encodings.sort_unstable();
    encodings.dedup();
    let array = |offset: u32, count: usize| offset | (count as u32) << 16;
    let encodings_offset = PAGE_HEADER_SIZE + 4 * entries.len() as u32;
    let arrays = [array(PAGE_HEADER_SIZE, entries.len()), array(encodings_offset, encodings.len())];
    push_words(out, [COMPRESSED_PAGE].into_iter().chain(arrays));
    for (offset, encoding) in entries {
        let index = encodings.partition_point(|other| other < encoding) as u32;
        push_words(out, [index << 24 | (offset - entries[0].0)]);
    }
    push_words(out, encodings);
}
