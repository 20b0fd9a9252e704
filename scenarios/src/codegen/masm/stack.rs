//! The instructions that change a frame, each with its effect on the [`State`].

use stepwind_emu::program::{Mark, Operand};
use unwind_core::{Arch, Os, Register};

use super::{
    Address, Masm, Source, State,
    isa::code,
    state::{FramePointer, RIP, Rule},
    windows::set_frame,
};
use crate::assembler::Seh;

/// The most that one aarch64 instruction can move a stack pointer and keep it aligned.
const MAX_STEP: i32 = 0xff0;
/// The lowest offset of an aarch64 load or store.
const MIN_OFFSET: i32 = -256;
/// What a clobbered register holds: a small integer, as JIT code might leave there.
const SCRATCH_VALUE: u64 = 42;

/// One word to push.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    /// Room, with whatever it held.
    Unset,
    /// A register of the caller's.
    Save(Register),
    Value(Source),
    /// A copy of the word at this offset from the CFA.
    Copy(i32),
}

impl Masm {
    /// How far the stack pointer is below the CFA.
    pub fn depth(&self) -> i32 {
        self.state.depth
    }

    /// The word at `offset` from the CFA.
    pub fn at(&self, offset: i32) -> Address {
        match self.state.trusted_frame() {
            Some(fp) if offset - fp.offset >= MIN_OFFSET => {
                Address::new(fp.register, offset - fp.offset)
            }
            _ => self.through_stack(offset),
        }
    }

    /// The stack pointer that pushes go through.
    pub fn stack(&self) -> Register {
        self.state.stack
    }

    pub(super) fn through_stack(&self, offset: i32) -> Address {
        Address::new(self.state.stack, offset + self.state.depth)
    }

    fn has_second_stack(&self) -> bool {
        self.state.stack != self.target.arch.stack_pointer()
    }

    fn in_pairs(&self) -> bool {
        self.target.arch == Arch::Aarch64 && !self.has_second_stack()
    }

    /// Whether one instruction may save or restore both. Windows has a code for a frame record.
    fn can_pair(&self, high: Register, low: Register) -> bool {
        let record =
            (Some(high), low) == (Arch::Aarch64.link_register(), Arch::Aarch64.frame_pointer());
        self.target.arch == Arch::Aarch64 && (record || !self.records_seh)
    }

    /// Moves the stack pointer down, or up if `bytes` is negative.
    pub fn reserve(&mut self, mut bytes: i32) {
        while bytes != 0 {
            let step = bytes.clamp(-MAX_STEP, MAX_STEP);
            if step > 0 && self.has_second_stack() {
                // The real stack pointer goes first, so that it never lies above the second.
                let real = self.target.arch.stack_pointer();
                self.load(real, Source::Sum(Address::new(self.state.stack, -step)));
                self.load(self.state.stack, real);
            } else {
                self.offset(self.state.stack, -step);
            }
            self.describe_for_windows(Seh::StackAlloc(step.unsigned_abs()));
            self.state.depth += step;
            bytes -= step;
        }
    }

    /// Brings the real stack pointer to the second one.
    pub(super) fn synchronise_stack(&mut self) {
        self.load(self.target.arch.stack_pointer(), self.state.stack);
    }

    /// Makes pushes go through another stack pointer.
    pub fn switch_stack(&mut self, stack: Register) {
        self.load(stack, self.state.stack);
        if stack != self.state.stack && stack != self.target.arch.stack_pointer() {
            self.state.rules.entry(stack).or_insert(Rule::Lost);
        }
        self.state.stack = stack;
    }

    /// Pushes words, the first one highest. Where the stack must stay aligned, their number is even.
    pub fn push(&mut self, mut words: &[Word]) {
        while let Some(first) = words.first() {
            let starts_pair = |words: &[Word]| matches!(*words, [Word::Save(high), Word::Save(low), ..] if self.can_pair(high, low));
            let (count, at_once) = if starts_pair(words) {
                (2, true)
            } else if self.in_pairs() {
                (2 * words.chunks(2).take_while(|pair| !starts_pair(pair)).count(), false)
            } else if *first == Word::Unset {
                (words.iter().take_while(|word| **word == Word::Unset).count(), false)
            } else {
                (1, true)
            };
            let run;
            (run, words) = words.split_at(count.min(words.len()));
            if at_once {
                self.push_at_once(run);
            } else {
                let top = -self.state.depth;
                self.reserve(8 * count as i32);
                (1..).zip(run).for_each(|(index, word)| self.fill(top - 8 * index, word));
            }
        }
    }

    fn push_at_once(&mut self, words: &[Word]) {
        let values: Vec<_> = words.iter().filter_map(|word| self.source(word)).collect();
        self.emit(self.isa.push(self.state.stack, &values));
        self.describe_for_windows(match *words {
            [Word::Save(register)] => Seh::PushReg(register),
            [_, _] => Seh::SaveFplrX(16),
            _ => Seh::StackAlloc(8),
        });
        for word in words {
            self.state.depth += 8;
            self.note_saved(word, -self.state.depth);
        }
    }

    /// Writes a word for which there is room, at `offset` from the CFA.
    pub fn fill(&mut self, offset: i32, word: &Word) {
        let (Some(source), to) = (self.source(word), self.through_stack(offset)) else { return };
        self.store(to, source);
        if let Word::Save(register) = *word {
            self.describe_for_windows(Seh::SaveReg(register, to.offset.unsigned_abs()));
        }
        self.note_saved(word, offset);
    }

    /// What `word` holds.
    pub fn source(&self, word: &Word) -> Option<Source> {
        match word {
            Word::Unset => None,
            Word::Save(register) => Some(Source::Register(*register)),
            Word::Value(source) => Some(source.clone()),
            Word::Copy(offset) => Some(Source::Memory(self.at(*offset))),
        }
    }

    fn note_saved(&mut self, word: &Word, offset: i32) {
        if let Word::Save(register) = *word {
            self.state.rules.entry(register).or_insert(Rule::SavedAt(offset));
        }
    }

    /// Restores saved registers and drops everything else, until the stack is `depth` deep.
    pub fn pop_to(&mut self, depth: i32) {
        loop {
            let saved = self.state.rules.iter().filter_map(|(&register, rule)| match *rule {
                Rule::SavedAt(offset) if register != RIP && -offset > depth => {
                    Some((offset, register))
                }
                _ => None,
            });
            let mut saved: Vec<_> = saved.collect();
            saved.sort_unstable();
            let Some(&(offset, low)) = saved.first() else { return self.drop_to(depth) };

            let aligned = if self.in_pairs() { offset - offset.rem_euclid(16) } else { offset };
            self.drop_to(-aligned);
            let popped = match saved.get(1) {
                Some(&(next, high)) if next == aligned + 8 && self.can_pair(high, low) => {
                    vec![low, high]
                }
                _ if self.in_pairs() => {
                    self.restore(low, offset);
                    continue;
                }
                _ => vec![low],
            };
            self.emit(self.isa.pop(self.state.stack, &popped));
            self.describe_for_windows(Seh::SaveFplrX(16));
            self.state.depth -= 8 * popped.len() as i32;
            popped.into_iter().for_each(|register| self.note_restored(register));
        }
    }

    /// Sets the stack pointer, from the frame pointer where that is all it takes.
    fn drop_to(&mut self, depth: i32) {
        match self.state.trusted_frame() {
            Some(fp) if fp.offset == -depth && self.state.depth != depth && !self.records_seh => {
                self.load(self.state.stack, fp.register);
                self.state.depth = depth;
            }
            _ => self.reserve(depth - self.state.depth),
        }
    }

    fn restore(&mut self, register: Register, offset: i32) {
        let from = self.through_stack(offset);
        self.load(register, from);
        self.describe_for_windows(Seh::SaveReg(register, from.offset.unsigned_abs()));
        self.note_restored(register);
    }

    fn note_restored(&mut self, register: Register) {
        self.state.rules.remove(&register);
        self.state.frame.take_if(|fp| fp.register == register);
        self.state.in_link_register |= Some(register) == self.target.arch.link_register();
    }

    /// On x86-64, moves the return address down to make room for `words` above it.
    pub fn sink_return_address(&mut self, words: &[Word]) {
        let room = 8 * words.len() as i32;
        if room == 0 {
            return;
        }
        self.reserve(room - 8);
        self.push(&[Word::Copy(-8)]);
        self.state.rules.insert(RIP, Rule::SavedAt(-8 - room));
        (1..).zip(words).for_each(|(index, word)| self.fill(-8 * index, word));
    }

    /// Points the frame pointer at `offset` from the CFA.
    pub fn link(&mut self, register: Register, offset: i32, trusted: bool) {
        let at = self.through_stack(offset);
        self.load(register, Source::Sum(at));
        self.describe_for_windows(set_frame(self.target.arch, register, at.offset.unsigned_abs()));
        self.state.frame = Some(FramePointer { register, offset, trusted });
    }

    /// Sets the frame pointer again, if a callee may have overwritten it.
    pub fn relink(&mut self) {
        if let Some(fp) = self.state.frame.filter(|fp| !fp.trusted) {
            self.link(fp.register, fp.offset, false);
        }
    }

    /// Takes one of the caller's registers for scratch.
    pub fn clobber(&mut self, register: Register) {
        self.load(register, SCRATCH_VALUE);
        self.lose(register);
    }

    /// Notes that a register may no longer have the caller's value, unless that is saved.
    pub fn lose(&mut self, register: Register) {
        self.state.rules.entry(register).or_insert(Rule::Lost);
    }

    pub fn is_linked(&self) -> bool {
        self.state.frame.is_some()
    }

    /// Signs the return address before it is saved, if the target does that.
    pub fn sign(&mut self) {
        if !self.state.signed {
            self.toggle_signature();
        }
    }

    /// Signs the return address, or authenticates a signed one. Linux uses key A, the others key B.
    fn toggle_signature(&mut self) {
        if self.target.signs {
            let hint =
                25 + 2 * u8::from(self.target.os != Os::Linux) + 4 * u8::from(self.state.signed);
            self.emit(code!("hint #{hint:#x}"));
            self.describe_for_windows(Seh::PacSignLr);
            self.state.signed ^= true;
        }
    }

    /// Takes down all that the call did not build, and leaves the return address ready.
    pub fn pop_frame(&mut self) {
        self.reload_kept_sp();
        if let Some(&Rule::SavedAt(sunk @ ..-8)) =
            self.state.rules.get(&RIP).filter(|_| self.target.arch == Arch::X86_64)
        {
            self.pop_to(-sunk);
            for (register, rule) in self.state.rules.clone() {
                if let (Rule::SavedAt(offset), false) = (rule, register == RIP) {
                    self.restore(register, offset);
                }
            }
            self.fill(-8, &Word::Copy(sunk));
            self.state.rules.insert(RIP, Rule::SavedAt(-8));
        }
        self.pop_to(State::on_entry(self.target.arch, self.state.stack).depth);
        self.synchronise_stack();
        if self.state.signed {
            self.toggle_signature();
        }
        self.return_to_kept_sp();
    }

    /// Returns, popping `popped` bytes of the caller's stack.
    pub fn ret(&mut self, popped: i32) {
        if popped != 0 && self.target.arch == Arch::Aarch64 {
            self.mark(Mark::PopsArguments(popped.unsigned_abs()));
            self.reserve(-popped);
            self.synchronise_stack();
        }
        self.emit(self.isa.ret(popped));
    }

    pub fn call(&mut self, target: impl Into<Source>) {
        self.synchronise_stack();
        self.emit(self.isa.call(&target.into()));
        self.state.in_link_register = false;
    }

    /// Notes that a callee, now returned, has popped `bytes` of this frame.
    pub fn callee_popped(&mut self, bytes: i32) {
        self.state.depth -= bytes;
        if bytes != 0 && self.is_win64_jit() {
            self.separate_from_call();
        }
    }

    /// Starts a frame as a call would, with no call. The new frame, in the state `callee`,
    /// takes over the innermost `scripts`. Gives the state in which its return will land.
    pub fn pretend_call(&mut self, return_address: &str, callee: State, scripts: u16) -> State {
        let caller = State { in_link_register: false, ..self.state() };
        self.synchronise_stack();
        match self.target.arch.link_register() {
            Some(register) => self.load(register, return_address),
            None => self.push(&[Word::Value(return_address.into())]),
        }
        let (return_address, below) =
            (Operand::Constant(return_address.into()), (caller.depth + caller.slid).unsigned_abs());
        self.mark(Mark::PushFrame { return_address, below, scripts });
        self.state = callee;
        caller
    }
}
