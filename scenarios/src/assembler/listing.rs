//! One function's assembly, before it has an address.

use stepwind_emu::program::Mark;
use unwind_core::Register;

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

/// One line of a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Item {
    /// Exactly one instruction, in Intel syntax on x86-64. It may name one label. A jump to a label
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
