//! One function's assembly, before it has an address.

use stepwind_emu::program::Mark;
use unwind_core::Register;

use super::{Checked, tokens::fits};
use crate::yaml::Origin;

/// One function. The code generator writes these, and a scenario's `asm` is parsed into them.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// The label of its first byte.
    pub symbol: String,
    /// Its contents, in order.
    pub items: Vec<Item>,
    /// Whether it gets unwind tables: DWARF and compact unwind from its [`Cfi`] items, and on
    /// Windows `.pdata` from its [`Seh`] items.
    pub tables: bool,
}

impl Listing {
    /// Moves what follows [`Item::Data`] to a listing of its own, which can lie apart from the code.
    pub(crate) fn take_data(&mut self) -> Option<Self> {
        let start = self.items.iter().position(|item| *item == Item::Data)?;
        let symbol = format!("{}.~data", self.symbol);
        Some(Self { symbol, items: self.items.split_off(start), tables: false })
    }

    /// What its address must be a multiple of.
    pub(super) fn alignment(&self) -> u64 {
        alignment(&self.items).max(16).into()
    }
}

/// The largest alignment that any of `items` asks for.
pub(super) fn alignment(items: &[Item]) -> u16 {
    items.iter().filter_map(Item::padding).map(|padding| padding.alignment).max().unwrap_or(1)
}

/// One line of a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Item {
    /// Exactly one instruction, in Intel syntax on x86-64. It may name a label. A jump to a label
    /// of the same listing takes its shortest form.
    Instruction(String),
    /// An instruction as its author wrote it, and the label that the name in it stands for.
    Reference(String, String),
    /// Data, or an instruction that Keystone cannot encode.
    Bytes(Vec<u8>),
    /// Puts a label's address, which must fit 32 bits, in a register: `mov r32, imm32`, or `movz`
    /// and `movk`.
    LoadAddress(Register, String),
    /// A label's address, as eight bytes of data.
    Address(String),
    /// A jump whose length does not depend on the distance: five bytes, or four on aarch64.
    Jump32(String),
    /// No-ops up to a multiple of this power of two, which is at most 16.
    Align(u8),
    /// The items that follow were written on this line, from 0, of the string at this place.
    Source(Origin, usize),
    /// A name for this address, unique in the program: ASCII letters, digits and `_`. Those with
    /// a `.` are kept for the labels inside a scenario's `asm`.
    Label(String),
    /// The start of a named region.
    Begin(String),
    /// The end of the open region of that name. One left open ends with the function.
    End(String),
    /// A mark for the oracle, with labels for addresses.
    Mark(Mark<String>),
    /// A DWARF rule that holds from here on.
    Cfi(Cfi),
    /// What the instruction before did, for Windows' tables.
    Seh(Seh),
    /// The instruction before is the store that the hook's action at this place makes to this field.
    Bookkeeping(Origin, String),
    /// An alignment as assembly can state it, with a filler and a limit.
    Pad(Padding),
    /// Data that is computed from addresses, such as an entry of a jump table.
    Computed(Computed),
    /// The code ends here. What follows is the function's constants and variables.
    Data,
    /// A [`Reference`](Self::Reference) that names a label in its address and one in its immediate.
    TwoReferences(String, [String; 2]),
}

impl Item {
    pub(super) fn padding(&self) -> Option<Padding> {
        match *self {
            Self::Align(alignment) => Some(Padding::to(alignment.max(1).into())),
            Self::Pad(padding) => Some(padding),
            _ => None,
        }
    }
}

/// Filler up to a multiple of a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding {
    pub(super) alignment: u16,
    /// The byte to fill with, in place of no-ops.
    pub(super) fill: Option<u8>,
    /// If it would take more bytes than this, there is none.
    pub(super) most: u64,
}

impl Padding {
    pub(super) fn to(alignment: u16) -> Self {
        Self { alignment, fill: None, most: u64::MAX }
    }

    pub(super) fn length_at(self, address: u64) -> u64 {
        let length = address.next_multiple_of(self.alignment.into()) - address;
        if length <= self.most { length } else { 0 }
    }
}

/// A number that is a sum of labels' addresses and a constant, over a divisor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Computed {
    /// In bytes.
    pub(super) size: usize,
    /// Each label, and whether it is subtracted.
    pub(super) labels: Vec<(String, bool)>,
    pub(super) constant: i128,
    pub(super) divisor: u32,
}

impl Computed {
    pub(super) fn bytes(&self, resolve: impl Fn(&str) -> Checked<u64>) -> Checked<Vec<u8>> {
        let mut sum = self.constant;
        for (label, is_subtracted) in &self.labels {
            sum += i128::from(resolve(label)?) * if *is_subtracted { -1 } else { 1 };
        }
        let (value, bits) = (sum / i128::from(self.divisor), 8 * self.size as u32);
        if value * i128::from(self.divisor) != sum {
            Err(format!("{sum} is not a multiple of {}", self.divisor))
        } else if !fits(value, bits) {
            Err(format!("{value} does not fit in {bits} bits"))
        } else {
            Ok(value.to_le_bytes()[..self.size].into())
        }
    }
}

/// A `.cfi_*` directive. Offsets are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cfi {
    /// The CFA is this register plus this offset, which may be negative.
    DefCfa(Register, i32),
    /// The register is saved at this offset from the CFA. The return address is register 16 on
    /// x86-64 and 30 on aarch64.
    Offset(Register, i32),
    /// The register's value is the CFA plus this offset.
    ValOffset(Register, i32),
    /// The first register is saved in the second.
    Register(Register, Register),
    /// The register has the rule that it had on entry.
    Restore(Register),
    /// The register's value is lost.
    Undefined(Register),
    /// The return address has been signed, or authenticated.
    NegateRaState,
    /// The CFA counts from this register, with the same offset.
    DefCfaRegister(Register),
    /// The CFA has this offset, from the same register.
    DefCfaOffset(i32),
    /// The register still has its caller's value.
    SameValue(Register),
    /// Pushes every rule.
    RememberState,
    /// Pops every rule.
    RestoreState,
    /// Call frame instructions, already encoded.
    Escape(Vec<u8>),
    /// The caller was interrupted, and made no call.
    SignalFrame,
    /// Return addresses are signed with the B key.
    BKeyFrame,
    /// The frame's memory is tagged.
    MteTaggedFrame,
    /// This register's rule gives the return address.
    ReturnColumn(Register),
    /// There are no rules on entry.
    Simple,
    /// Apple's compact encoding, in place of the one that follows from the rules.
    CompactEncoding(u32),
    /// An entry starts here. A listing without this has one entry, which covers all of it.
    StartProc,
    /// The entry ends here.
    EndProc,
}

/// A `.seh_*` directive. Offsets and sizes are in bytes.
///
/// On ARM64 each instruction of a prologue or an epilogue has exactly one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Seh {
    /// x86-64 `push reg`.
    PushReg(Register),
    /// x86-64 `lea reg, [rsp + offset]`.
    SetFrame(Register, u32),
    /// The stack pointer moved by this much.
    StackAlloc(u32),
    /// One register stored at this offset from the stack pointer.
    SaveReg(Register, u32),
    /// ARM64 `stp x29, x30, [sp, #-size]!`.
    SaveFplrX(u32),
    /// ARM64 `mov x29, sp`.
    SetFp,
    /// ARM64 `add x29, sp, #offset`.
    AddFp(u32),
    /// ARM64 `pacibsp`.
    PacSignLr,
    /// ARM64: an instruction that unwinding need not undo.
    Nop,
    /// The prologue ends here.
    EndPrologue,
    /// An epilogue starts here. Only ARM64 records it.
    StartEpilogue,
    /// The epilogue ends here, before its return or tail call.
    EndEpilogue,
    /// x86-64: this `xmm` register stored at this offset from the stack pointer.
    SaveXmm(u8, u32),
    /// The processor pushed a machine frame.
    PushFrame {
        /// Whether an error code followed it, on x86-64.
        error_code: bool,
    },
    /// ARM64: any `str` or `stp` to the stack.
    Store(Store),
    /// ARM64: the pair of registers after the last pair, stored after it.
    SaveNext,
    /// ARM64: a one-byte code that stands for no instruction, such as `0xe8` for a trap frame.
    Custom(u8),
    /// A fragment starts here, with a prologue of its own that adds to the enclosing one.
    StartChained,
    /// The fragment ends here.
    EndChained,
    /// An entry starts here. A listing without this has one entry, which covers all of it.
    StartProc,
    /// The entry ends here.
    EndProc,
}

/// An ARM64 store of one or two registers, or the load that undoes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Store {
    /// The kind of register.
    pub bank: Bank,
    /// The number of the register at the lower address.
    pub first: u8,
    /// The number of the other: the next one, or 30.
    pub second: Option<u8>,
    /// The offset from the stack pointer, or how far the store moves the stack pointer down.
    pub offset: u32,
    /// Whether it moves the stack pointer: `[sp, #-offset]!`.
    pub pre_indexed: bool,
}

/// A kind of ARM64 register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    /// General-purpose.
    X,
    /// The low half of a vector register.
    D,
    /// A whole vector register.
    Q,
}
