//! One function's assembly, before it has an address.

use stepwind_emu::program::Mark;
use unwind_core::Register;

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

/// One line of a listing. Only the first two take up space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// Exactly one instruction for Keystone, with every integer in hexadecimal.
    Instruction(String),
    /// Data, or an instruction that Keystone cannot encode.
    Bytes(Vec<u8>),
    /// A name for this address, unique in the program: ASCII letters, digits and `_`.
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
}

/// A `.cfi_*` directive. Offsets are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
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
}

/// A `.seh_*` directive. Offsets and sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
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
}
