//! A running function.

use std::slice;

use unwind_core::KindId;

use crate::{
    schema::{Body, Step},
    yaml::Located,
};

/// What a parameter holds when the caller left it out.
const MISSING_ARGUMENT: u64 = 77;

pub(super) struct Frame<'a> {
    /// Its position in the chain.
    pub function: usize,
    pub tier: KindId,
    pub how: Entered,
    /// How many calls led here, tail calls included.
    pub depth: usize,
    pub value: u64,
    /// The bodies that it is inside, outermost first.
    blocks: Vec<Block<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Entered {
    Called,
    Inlined,
    Resumed,
}

struct Block<'a> {
    body: &'a Body,
    rest: slice::Iter<'a, Located<Step>>,
    /// How many more times the body runs after this one.
    repeats: u32,
    catch: Option<&'a Body>,
}

impl<'a> Frame<'a> {
    pub fn new(function: usize, tier: KindId, how: Entered, depth: usize) -> Self {
        Self { function, tier, how, depth, value: 0, blocks: Vec::new() }
    }

    /// Begins at the function's start. Its arguments are `base` plus 1, plus 2, and so on.
    pub fn start(&mut self, name: &str, params: u8, body: &'a Body, (base, count): (u64, u8)) {
        self.value = name.bytes().map(u64::from).sum();
        for position in 1..=params {
            let passed = position <= count;
            self.absorb(if passed { base.wrapping_add(position.into()) } else { MISSING_ARGUMENT });
        }
        self.enter(body, 1, None);
    }

    /// Goes on from where `suspended` yielded.
    pub fn continue_from(&mut self, suspended: Self) {
        (self.value, self.blocks) = (suspended.value, suspended.blocks);
    }

    pub fn absorb(&mut self, value: u64) {
        self.value = self.value.wrapping_mul(3).wrapping_add(value);
    }

    /// Runs `body` next, this many times.
    pub fn enter(&mut self, body: &'a Body, times: u32, catch: Option<&'a Body>) {
        if let Some(repeats) = times.checked_sub(1) {
            self.blocks.push(Block { body, rest: body.iter(), repeats, catch });
        }
    }

    /// The step to take, or `None` at the function's end.
    pub fn next_step(&mut self) -> Option<&'a Located<Step>> {
        loop {
            let block = self.blocks.last_mut()?;
            if let Some(step) = block.rest.next() {
                return Some(step);
            }
            if block.repeats == 0 || block.body.is_empty() {
                self.blocks.pop();
            } else {
                block.repeats -= 1;
                block.rest = block.body.iter();
            }
        }
    }

    /// Leaves the innermost `try` for its `catch`, and says whether there was one.
    pub fn catch(&mut self, thrown: u64) -> bool {
        while let Some(block) = self.blocks.pop() {
            if let Some(catch) = block.catch {
                self.absorb(thrown);
                self.enter(catch, 1, None);
                return true;
            }
        }
        false
    }
}
