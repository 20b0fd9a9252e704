//! How much of a frame exists at one instruction. Unwind tables are its changes, written down.

use std::collections::BTreeMap;

use unwind_core::{Arch, FrameState, Register};

use crate::assembler::Cfi;

/// The DWARF column of the return address on x86-64.
pub(super) const RIP: Register = Register(16);

/// The frame at one instruction. Offsets count from the CFA.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct State {
    /// The register that pushes go through.
    pub(super) stack: Register,
    /// How far below the CFA it points.
    pub(super) depth: i32,
    /// The frame pointer, once it points into this frame.
    pub(super) frame: Option<FramePointer>,
    /// Where the caller's registers are, if not in place.
    pub(super) rules: BTreeMap<Register, Rule>,
    /// Where the caller's sp is, in a frame that returns with it wherever its CFA is.
    pub(super) kept_sp: Option<KeptSp>,
    /// How far this very code has moved the CFA below that sp.
    pub(super) slid: i32,
    /// Whether the link register holds this frame's return address.
    pub(super) in_link_register: bool,
    pub(super) signed: bool,
    /// The registers that this frame's callees may overwrite, though the system preserves them.
    pub(super) volatile: Vec<Register>,
    /// Whether it keeps to the system's rules for prologues and epilogues.
    pub(super) is_cpp: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FramePointer {
    pub register: Register,
    pub offset: i32,
    /// Whether it keeps its value across calls.
    pub trusted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct KeptSp {
    /// What brings it, and takes it back.
    pub register: Register,
    /// Its slot, once it is there.
    pub saved_at: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    SavedAt(i32),
    /// Its value was the CFA.
    Cfa,
    In(Register),
    Lost,
}

impl State {
    /// Just after a call, in code that pushes through `stack`.
    pub fn on_entry(arch: Arch, stack: Register) -> Self {
        let on_stack = arch.link_register().is_none();
        let return_address = on_stack.then_some((RIP, Rule::SavedAt(-8)));
        let second_stack = (stack != arch.stack_pointer()).then_some((stack, Rule::Cfa));
        Self {
            stack,
            depth: if on_stack { 8 } else { 0 },
            frame: None,
            rules: return_address.into_iter().chain(second_stack).collect(),
            kept_sp: None,
            slid: 0,
            in_link_register: !on_stack,
            signed: false,
            volatile: Vec::new(),
            is_cpp: true,
        }
    }

    /// The same in JIT code, whose convention does not preserve the `volatile` registers.
    pub fn in_jit(self, volatile: Vec<Register>) -> Self {
        Self { volatile, is_cpp: false, ..self }
    }

    /// The same, in a frame that is told its caller's sp in `register`.
    pub fn keeping_sp(self, register: Option<Register>) -> Self {
        Self { kept_sp: register.map(|register| KeptSp { register, saved_at: None }), ..self }
    }

    /// The rules that a table states.
    fn stated_rules(&self, arch: Arch) -> BTreeMap<Register, Rule> {
        let lost = self.volatile.iter().map(|&register| (register, Rule::Lost));
        let kept =
            self.kept_sp.map(|kept| kept.saved_at.map_or(Rule::In(kept.register), Rule::SavedAt));
        // A second stack pointer was equal to sp at the call.
        let rules = self.rules.iter().map(|(&register, &rule)| {
            (register, kept.filter(|_| rule == Rule::Cfa).unwrap_or(rule))
        });
        rules.chain(lost).chain(kept.map(|rule| (arch.stack_pointer(), rule))).collect()
    }

    pub(super) fn trusted_frame(&self) -> Option<FramePointer> {
        self.frame.filter(|frame| frame.trusted)
    }

    fn cfa(&self) -> (Register, i32) {
        self.trusted_frame().map_or((self.stack, self.depth), |fp| (fp.register, -fp.offset))
    }

    pub(super) fn cfa_rule(&self) -> Cfi {
        let (register, offset) = self.cfa();
        Cfi::DefCfa(register, offset)
    }

    /// The directives that turn the rules of `before` into these.
    pub(super) fn changes_from(&self, before: &Self, arch: Arch) -> Vec<Cfi> {
        let mut changes = Vec::new();
        if self.cfa() != before.cfa() {
            changes.push(self.cfa_rule());
        }
        let (old, now) = (before.stated_rules(arch), self.stated_rules(arch));
        let gone = old.keys().filter(|register| !now.contains_key(register));
        changes.extend(gone.map(|&register| Cfi::Restore(register)));
        let new = now.iter().filter(|&(register, rule)| old.get(register) != Some(rule));
        changes.extend(new.map(|(&register, rule)| match *rule {
            Rule::SavedAt(offset) => Cfi::Offset(register, offset),
            Rule::Cfa => Cfi::ValOffset(register, 0),
            Rule::In(other) => Cfi::Register(register, other),
            Rule::Lost => Cfi::Undefined(register),
        }));
        changes.extend((self.signed != before.signed).then_some(Cfi::NegateRaState));
        changes
    }

    /// What a code table says of this state. `None` is a whole frame.
    pub(super) fn for_code_table(&self, arch: Arch) -> Option<FrameState> {
        match self.rules.get(&arch.link_register().unwrap_or(RIP)) {
            _ if self.frame.is_some() => None,
            Some(Rule::SavedAt(offset)) if !self.in_link_register => {
                Some(FrameState::OnStack(u16::try_from(self.depth + offset).unwrap_or(u16::MAX)))
            }
            _ => Some(FrameState::InLinkRegister),
        }
    }
}
