//! The macro-assembler that all frame code is written against.
//!
//! It knows at every instruction how much of the frame exists, and derives the DWARF rules, the
//! Windows unwind codes and the code table's frame states from that. No caller writes a table.

mod aarch64;
mod isa;
mod slide;
mod stack;
mod state;
mod windows;
mod x86_64;

pub(super) use isa::{Address, Roles, Source, When};
use isa::{Code, Isa, code};
pub(super) use stack::Word;
pub(super) use state::State;
use stepwind_emu::program::Mark;
use unwind_core::{Arch, FrameState, Os, Register};

use crate::assembler::{Item, Seh};

/// The region in which the frame pointer does not point into the running function's frame.
const UNLINKED: &str = "unlinked";

/// What code is generated for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    pub arch: Arch,
    pub os: Os,
    /// Whether saved return addresses are signed.
    pub signs: bool,
}

/// One function under construction.
pub(super) struct Masm {
    pub symbol: String,
    pub items: Vec<Item>,
    /// The code table's frame state from each label on.
    pub frame_states: Vec<(String, Option<FrameState>)>,
    /// The label at which its prologue is over and the frame's depth there, if the code table asks.
    pub whole: Option<(String, i32)>,
    pub roles: Roles,
    target: Target,
    isa: &'static dyn Isa,
    state: State,
    /// The state that the items so far describe.
    described: State,
    labels: u32,
    /// Whether a mark waits for its instruction.
    marked: bool,
    /// Whether Windows unwind codes are being written.
    records_seh: bool,
    /// The Windows unwind codes of the fragment that is open.
    fragment: Option<Vec<Seh>>,
}

impl Target {
    fn isa(self) -> &'static dyn Isa {
        match self.arch {
            Arch::X86_64 => &x86_64::X86_64,
            Arch::Aarch64 => &aarch64::Aarch64,
        }
    }

    /// The word that turns the [patch site](Masm::patch_site) at `from` into a jump.
    pub fn patched_jump(self, from: u64, to: u64) -> u64 {
        self.isa().patched_jump(from, to)
    }
}

impl Masm {
    /// A function that control reaches with its frame in `state`.
    pub fn new(target: Target, symbol: String, state: State) -> Self {
        Self {
            symbol,
            items: Vec::new(),
            frame_states: Vec::new(),
            whole: None,
            roles: target.isa().roles(),
            target,
            isa: target.isa(),
            state,
            described: State::on_entry(target.arch, target.arch.stack_pointer()),
            labels: 0,
            marked: false,
            records_seh: false,
            fragment: None,
        }
    }

    /// Another function, which this one jumps to with its frame as it is.
    pub fn fork(&self, symbol: String) -> Self {
        Self::new(self.target, symbol, self.state())
    }

    pub fn state(&self) -> State {
        self.state.clone()
    }

    /// Declares the state in which control reaches the code that follows a jump or a return.
    pub fn assume(&mut self, state: State) {
        self.state = state;
    }

    /// A label that is not bound yet.
    pub fn label(&mut self) -> String {
        self.labels += 1;
        format!("{}_{}", self.symbol, self.labels)
    }

    /// Binds a label that control jumps to.
    pub fn bind(&mut self, label: &str) {
        // A mark applies on every arrival at its address, but this one belongs to the code before.
        if self.marked {
            self.nop();
        }
        self.items.push(Item::Label(label.into()));
    }

    /// Binds a return address that no call precedes. Tables are searched for the byte before a
    /// return address, so that byte must be described like the code after it.
    pub fn bind_return_address(&mut self, label: &str) {
        self.nop();
        self.bind(label);
    }

    /// A label for the next instruction, which nothing jumps to.
    pub fn here(&mut self) -> String {
        let label = self.label();
        self.items.push(Item::Label(label.clone()));
        label
    }

    pub fn mark(&mut self, mark: Mark<String>) {
        self.items.push(Item::Mark(mark));
        self.marked = true;
    }

    pub fn begin(&mut self, region: &str) {
        self.items.push(Item::Begin(region.into()));
    }

    pub fn end(&mut self, region: &str) {
        self.items.push(Item::End(region.into()));
    }

    pub fn load(&mut self, to: Register, from: impl Into<Source>) {
        let from = from.into();
        if from != Source::Register(to) {
            self.emit(self.isa.load(to, &from));
        }
    }

    pub fn store(&mut self, to: Address, from: impl Into<Source>) {
        self.emit(self.isa.store(to, &from.into()));
    }

    /// The word at a label, through register `a`.
    pub fn global(&mut self, label: &str) -> Address {
        self.load(self.roles.a, label);
        Address::new(self.roles.a, 0)
    }

    pub fn add(&mut self, to: Register, from: impl Into<Source>) {
        self.emit(self.isa.add(to, &from.into()));
    }

    pub fn offset(&mut self, register: Register, by: i32) {
        if by != 0 {
            self.load(register, Source::Sum(Address::new(register, by)));
        }
    }

    /// Adds a number to a word of memory, and leaves the sum in register `b`.
    pub fn increase(&mut self, word: Address, by: i32) {
        self.load(self.roles.b, word);
        self.offset(self.roles.b, by);
        self.store(word, self.roles.b);
    }

    pub fn add_words(&mut self, to: Register, count: Register) {
        self.emit(self.isa.add_words(to, count));
    }

    pub fn shift_left(&mut self, register: Register, bits: u8) {
        if bits != 0 {
            self.emit(self.isa.shift_left(register, bits));
        }
    }

    pub fn nop(&mut self) {
        self.emit(code!("nop"));
    }

    pub fn times_3(&mut self, register: Register) {
        self.emit(self.isa.scale(register, 1));
    }

    pub fn times_5(&mut self, register: Register) {
        self.emit(self.isa.scale(register, 2));
    }

    /// Replaces a register with its bits from `low` to `high`.
    pub fn extract(&mut self, register: Register, low: u8, high: u8) {
        if low != 0 {
            self.emit(self.isa.shift_right(register, low));
        }
        if high < 63 {
            self.emit(self.isa.keep_bits(register, high - low + 1));
        }
    }

    pub fn branch(&mut self, left: Register, when: When, right: impl Into<Source>, label: &str) {
        self.emit(self.isa.branch(left, when, &right.into(), label));
    }

    /// Branches on whether the word at `global` is zero.
    pub fn branch_on_zero(&mut self, global: &str, when: When, label: &str) {
        let word = self.global(global);
        self.load(self.roles.a, word);
        self.branch(self.roles.a, when, 0, label);
    }

    pub fn jump(&mut self, target: impl Into<Source>) {
        self.marked_jump(target.into(), None);
    }

    /// A jump, with a mark on the one instruction that takes it.
    pub fn marked_jump(&mut self, mut target: Source, mark: Option<Mark<String>>) {
        // Windows takes a direct jump out of a fragment for a tail call.
        if matches!(target, Source::Label(_)) && self.is_win64_jit() {
            self.load(self.roles.b, std::mem::replace(&mut target, self.roles.b.into()));
        }
        let mut code = self.isa.jump(&target);
        let jump = code.split_off(code.len() - 1);
        self.emit(code);
        mark.into_iter().for_each(|mark| self.mark(mark));
        self.emit(jump);
    }

    /// Room for a jump that the program may write later. Gives its label.
    pub fn patch_site(&mut self) -> String {
        let label = self.here();
        self.emit(self.isa.patch_site());
        label
    }

    pub fn trap(&mut self) {
        self.emit(self.isa.trap());
    }

    pub fn synchronise_code(&mut self) {
        self.emit(self.isa.synchronise_code());
    }

    fn emit(&mut self, code: Code) {
        for instruction in code {
            self.describe_fragment();
            self.describe_state();
            self.items.push(instruction);
            self.marked = false;
            if self.records_seh && self.target.arch == Arch::Aarch64 {
                self.items.push(Item::Seh(Seh::Nop));
            }
        }
    }

    fn describe_state(&mut self) {
        let (arch, is_first) = (self.target.arch, self.frame_states.is_empty());
        if self.state == self.described && !is_first {
            return;
        }
        // Even a leaf states a rule, since on Windows a function with none gets no DWARF entry.
        self.items.extend(is_first.then(|| Item::Cfi(self.described.cfa_rule())));
        self.items
            .extend(self.state.changes_from(&self.described, arch).into_iter().map(Item::Cfi));
        match (self.described.frame.is_none() && !is_first, self.state.frame.is_none()) {
            (false, true) => self.begin(UNLINKED),
            (true, false) => self.end(UNLINKED),
            _ => {}
        }
        let state = self.state.for_code_table(arch);
        if self.frame_states.last().map(|last| last.1) != Some(state) {
            let label = self.here();
            self.frame_states.push((label, state));
        }
        self.described = self.state();
    }
}
