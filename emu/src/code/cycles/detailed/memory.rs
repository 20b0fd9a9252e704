//! When a load gets its data, and how long the front end waits for its code.

use std::ops::Range;

use super::{
    CYCLE,
    caches::{Caches, Level},
};
use crate::model::PAGE;

pub(super) const LINE: u64 = 64;

// What each level holds, in lines or pages. A thread shares them with its core's other one.
const DATA: [u32; 2] = [256, 3072];
const CODE: [u32; 2] = [256, 8192];
const PAGES: [u32; 2] = [64, 1024];

const LOAD_FIRST: u64 = 4 * CYCLE;
const LOAD_PREFETCHED: u64 = 8 * CYCLE;
const LOAD_SECOND: u64 = 20 * CYCLE;
const LOAD_BEYOND: u64 = 35 * CYCLE;
/// For a page that is in no TLB, and is most often new to the process.
const PAGE_WALK: u64 = 300 * CYCLE;
const FETCH_PREFETCHED: u64 = 2 * CYCLE;
const FETCH_MISSED: u64 = 20 * CYCLE;
/// A load that a store covers only in part waits until this long after that has retired.
const BLOCKED: u64 = 17 * CYCLE;
/// How many words' latest stores are remembered.
const STORES: usize = 256;

#[derive(Clone)]
pub(super) struct Memory {
    data: Caches,
    code: Caches,
    pages: Caches,
    stores: [Store; STORES],
}

#[derive(Clone, Copy, Default)]
struct Store {
    start: u64,
    end: u64,
    /// When its data is ready, and about when it retires.
    ready: u64,
    retired: u64,
}

impl Memory {
    pub(super) fn new() -> Self {
        let [data, code, pages] = [DATA, CODE, PAGES].map(Caches::new);
        Self { data, code, pages, stores: [Store::default(); STORES] }
    }

    /// How long the front end waits for the line that holds `pc`.
    #[inline(always)]
    pub(super) fn fetch(&mut self, pc: u64) -> u64 {
        match self.code.touch(pc / LINE) {
            None => 0,
            Some(miss) if miss.is_prefetched => FETCH_PREFETCHED,
            Some(_) => FETCH_MISSED,
        }
    }

    /// When a load that starts at `asked` has its data.
    #[inline(always)]
    pub(super) fn load(&mut self, bytes: &Range<u64>, asked: u64) -> u64 {
        let latency = match self.data.touch(bytes.start / LINE) {
            None => LOAD_FIRST,
            Some(miss) if miss.is_prefetched => LOAD_PREFETCHED + self.translate(bytes.start),
            Some(miss) if miss.level == Level::Second => LOAD_SECOND + self.translate(bytes.start),
            Some(_) => LOAD_BEYOND + self.translate(bytes.start),
        };
        let forwarded = |word: usize| match self.stores[word] {
            store if store.end <= bytes.start || bytes.end <= store.start => 0,
            store if store.start <= bytes.start && bytes.end <= store.end => store.ready,
            store => store.retired + BLOCKED,
        };
        let [first, last] = words(bytes);
        (asked + latency).max(forwarded(first)).max(if first == last { 0 } else { forwarded(last) })
    }

    /// How long a store waits for its page. It does not wait for its line.
    #[inline(always)]
    pub(super) fn prepare_store(&mut self, address: u64) -> u64 {
        self.data.touch(address / LINE).map_or(0, |_| self.translate(address))
    }

    /// `retired` is when the instruction before it retires.
    #[inline(always)]
    pub(super) fn store(&mut self, bytes: &Range<u64>, ready: u64, retired: u64) {
        let store =
            Store { start: bytes.start, end: bytes.end, ready, retired: ready.max(retired) };
        let [first, last] = words(bytes);
        self.stores[first] = store;
        if first != last {
            self.stores[last] = store;
        }
    }

    #[cold]
    fn translate(&mut self, address: u64) -> u64 {
        let miss = self.pages.touch(address / PAGE);
        if miss.is_some_and(|miss| miss.level == Level::Beyond) { PAGE_WALK } else { 0 }
    }
}

/// The places in `stores` of the first byte and of the last.
#[inline(always)]
fn words(bytes: &Range<u64>) -> [usize; 2] {
    [bytes.start, bytes.end.wrapping_sub(1)].map(|address| (address / 8) as usize % STORES)
}
