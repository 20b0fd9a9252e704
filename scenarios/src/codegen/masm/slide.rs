//! The instructions that move a frame along the stack, or move sp by an amount not known here.
//!
//! Code that is reached with a moved frame cannot tell: its CFA is simply the new one. So either its
//! caller takes sp back from its own frame pointer, or the frame keeps the sp that it must return with.

use stepwind_emu::program::Mark;
use unwind_core::{Arch, Register};

use super::{
    Address, Masm, Source, Word,
    state::{KeptSp, RIP, Rule},
};

impl Masm {
    /// The furthest up that a frame can slide and stay aligned, when it has `held` words above its
    /// CFA and needs `wanted`.
    pub fn distance(held: usize, wanted: usize) -> i32 {
        (held as i32 - wanted as i32).div_euclid(2) * 16
    }

    /// With no frame but the return address, moves the CFA up `by` bytes and writes `words` above it,
    /// the first one highest. The next code gets the old CFA in `keeper`, if there is one.
    pub fn slide(&mut self, by: i32, words: &[Word], keeper: Option<Register>) {
        if let Some(register) = keeper {
            self.load(register, Source::sum(self.through_stack(0)));
            self.lose(register);
            self.state.kept_sp = Some(KeptSp { register, saved_at: None });
        }
        self.reserve((-by).max(0));
        if by != 0 && self.target.arch == Arch::X86_64 {
            self.fill(by - 8, &Word::Copy(-8));
            self.state.rules.insert(RIP, Rule::SavedAt(by - 8));
        }
        let mut moves: Vec<_> =
            (0..).zip(words.iter().rev()).map(|(index, word)| (by + 8 * index, word)).collect();
        // No word is overwritten before it has been copied.
        if moves.iter().any(|(to, word)| matches!(word, Word::Copy(from) if from < to)) {
            moves.reverse();
        }
        for (to, word) in moves.into_iter().filter(|&(to, word)| *word != Word::Copy(to)) {
            self.fill(to, word);
        }
        if by == 0 {
            return;
        }
        self.state.depth += by;
        if let Some(Rule::SavedAt(offset)) =
            self.state.rules.get_mut(&RIP).filter(|_| self.target.arch == Arch::X86_64)
        {
            *offset -= by;
        }
        match keeper {
            Some(_) => self.state.slid -= by,
            None => self.mark(Mark::MoveFrame(by)),
        }
        self.reserve((-by).min(0));
        self.synchronise_stack();
    }

    /// The stack pointer with which this frame was called.
    pub fn caller_sp(&self) -> Source {
        match self.state.kept_sp {
            Some(KeptSp { saved_at: Some(offset), .. }) => self.at(offset).into(),
            Some(KeptSp { register, .. }) => register.into(),
            None => Source::sum(self.at(0)),
        }
    }

    /// What the caller had in its frame pointer.
    pub fn caller_fp(&self, register: Register) -> Source {
        match self.state.rules.get(&register) {
            Some(&Rule::SavedAt(offset)) => self.at(offset).into(),
            _ => register.into(),
        }
    }

    /// Notes that the slot at `offset` from the CFA now has the caller's sp.
    pub fn saved_caller_sp(&mut self, offset: i32) {
        self.state.kept_sp.iter_mut().for_each(|kept| kept.saved_at = Some(offset));
    }

    pub(super) fn reload_kept_sp(&mut self) {
        if let Some(KeptSp { register, .. }) = self.state.kept_sp {
            self.load(register, self.caller_sp());
            self.lose(register);
            self.state.kept_sp = Some(KeptSp { register, saved_at: None });
        }
    }

    /// Takes the return address up to the kept sp, which is the CFA from then on.
    pub(super) fn return_to_kept_sp(&mut self) {
        let Some(KeptSp { register, .. }) = self.state.kept_sp else { return };
        let sp = Address::new(register, -self.state.depth);
        if self.target.arch == Arch::X86_64 {
            self.store(sp, self.at(-8));
        }
        self.load(self.state.stack, Source::sum(sp));
        (self.state.kept_sp, self.state.slid) = (None, 0);
        self.synchronise_stack();
    }

    /// Sets the stack pointer from the frame pointer. Says whether there is one to do that by.
    pub fn reset_stack(&mut self, depth: i32) -> bool {
        let Some(fp) = self.state.trusted_frame() else { return false };
        self.set_stack(Source::sum(Address::new(fp.register, -depth - fp.offset)));
        self.state.depth = depth;
        true
    }

    /// Moves the stack pointer down by the bytes in a register. Only the frame pointer can find the
    /// frame from here to the next [`reset_stack`](Self::reset_stack).
    pub fn reserve_unknown(&mut self, bytes: Register) {
        self.load(self.roles.b, self.state.stack);
        self.emit(self.isa.subtract(self.roles.b, bytes));
        self.set_stack(self.roles.b.into());
    }

    /// The real stack pointer goes first, so that it never lies above a second one.
    fn set_stack(&mut self, to: Source) {
        let real = self.target.arch.stack_pointer();
        self.load(real, to);
        self.load(self.state.stack, real);
    }
}
