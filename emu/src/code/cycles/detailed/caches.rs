//! Two levels of cache, in one look-up.
//!
//! A line is in a level until that level has missed as many others as it holds. That is close to
//! full associativity with the least recently used line going first.
//!
//! A run is judged from the middle of a program, or is one call that stands for many. So the first
//! level is taken to start with just the lines that are wanted first.

/// How many lines are remembered.
const LINES: usize = 1 << 14;
/// A miss is prefetched if a neighbouring line was used within this many misses.
const STREAM: u32 = 16;

#[derive(Clone, Copy)]
pub(super) struct Miss {
    /// Where the line is found.
    pub(super) level: Level,
    pub(super) is_prefetched: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Second,
    Beyond,
}

#[derive(Clone)]
pub(super) struct Caches {
    /// The low half of a line's number, and `misses` as of its last use.
    lines: Box<[(u32, [u32; 2]); LINES]>,
    /// Of each level.
    misses: [u32; 2],
    sizes: [u32; 2],
    /// How many more lines the first level may turn out to have had from the start.
    warm: u32,
}

impl Caches {
    /// With so many lines in each level.
    pub(super) fn new(sizes: [u32; 2]) -> Self {
        let lines = vec![(0, [0; 2]); LINES].try_into().expect("it has that length");
        Self { lines, misses: sizes, sizes, warm: sizes[0] }
    }

    /// Uses a line, and says so unless it was in the first level.
    #[inline(always)]
    pub(super) fn touch(&mut self, line: u64) -> Option<Miss> {
        if !self.is_within(line as u32, 0, self.sizes[0]) {
            return self.miss(line as u32);
        }
        self.lines[index(line as u32)].1 = self.misses;
        None
    }

    /// Whether a line was used within the last `age` misses of a level.
    #[inline(always)]
    fn is_within(&self, line: u32, level: usize, age: u32) -> bool {
        let (own, used) = self.lines[index(line)];
        own == line && self.misses[level].wrapping_sub(used[level]) < age
    }

    #[cold]
    fn miss(&mut self, line: u32) -> Option<Miss> {
        let is_near = self.is_within(line, 1, self.sizes[1]);
        let neighbours = [line.wrapping_sub(1), line.wrapping_add(1)];
        let is_prefetched = neighbours.iter().any(|&other| self.is_within(other, 0, STREAM));
        let [first, second] = self.misses;
        self.misses = [first.wrapping_add(1), second.wrapping_add((!is_near).into())];
        self.lines[index(line)] = (line, self.misses);
        let level = if is_near { Level::Second } else { Level::Beyond };
        let was_there = self.warm > 0;
        self.warm -= u32::from(was_there);
        (!was_there).then_some(Miss { level, is_prefetched })
    }
}

#[inline(always)]
fn index(line: u32) -> usize {
    (line ^ line >> LINES.ilog2()) as usize % LINES
}
