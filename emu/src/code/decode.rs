//! What a run needs to know about one instruction.

use std::rc::Rc;

use capstone::{
    Capstone,
    arch::{self, BuildsCapstone},
};
use unwind_core::{Arch, Register};

use crate::code::{corrections::Correction, cycles::Cost, encodings, shift::Shift};

/// The longest instruction of either architecture.
pub(crate) const MAX_LENGTH: usize = 15;

/// The mnemonic of bytes that do not decode.
pub(super) const UNKNOWN: &str = "(unknown)";

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    /// To the next one.
    Next,
    /// To itself until a count runs out: `rep movsb`.
    Repeat,
    Call,
    /// Perhaps to a target that the instruction states.
    Jump,
    IndirectJump,
    /// To a return address, releasing this many more bytes of stack.
    Return(u16),
}

/// Why an instruction cannot simply be left to Unicorn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Special {
    SystemCall,
    Cpuid,
    /// `rdtsc`, or if true `rdtscp`. Unicorn would give the host's time.
    TimeStamp(bool),
    /// A read of aarch64's counter into this register, likewise.
    Counter(Register),
    /// A hint that the thread is spinning.
    Yield,
    /// Unicorn rejects it, or runs it and computes the wrong result.
    UnsupportedVector,
    /// Unicorn computes it wrongly, at least at times.
    Corrected(Correction),
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub(crate) length: u8,
    pub(crate) flow: Flow,
    pub(crate) special: Option<Special>,
    pub(super) shift: Shift,
    /// Whether any change that it makes to sp is by an amount, and not to a value from elsewhere.
    pub(crate) adjusts_sp: bool,
    /// Whether it is x86-64's `push`.
    pub(crate) pushes: bool,
    /// Whether it writes the link register, and is no call.
    pub(crate) sets_link: bool,
    /// Whether it faults on real hardware unless sp is a multiple of 16.
    pub(crate) needs_aligned_sp: bool,
    pub(crate) cost: Cost,
    pub(crate) mnemonic: Rc<str>,
    pub(crate) operands: Rc<str>,
}

pub(crate) struct Decoder {
    capstone: Capstone,
    arch: Arch,
}

impl Decoder {
    pub(crate) fn new(arch: Arch) -> Result<Self, capstone::Error> {
        let builder = Capstone::new();
        let capstone = match arch {
            Arch::X86_64 => builder.x86().mode(arch::x86::ArchMode::Mode64).detail(true).build(),
            Arch::Aarch64 => builder.arm64().mode(arch::arm64::ArchMode::Arm).detail(true).build(),
        }?;
        Ok(Self { capstone, arch })
    }

    /// The instruction that `bytes` start with, or `None` if Capstone does not know it.
    pub(crate) fn decode(&self, bytes: &[u8], address: u64) -> Option<Instruction> {
        encodings::recall(self.arch, bytes, address, || self.ask_capstone(bytes, address))
    }

    fn ask_capstone(&self, bytes: &[u8], address: u64) -> Option<Instruction> {
        let decoded = self.capstone.disasm_count(bytes, address, 1).ok()?;
        let decoded = decoded.first()?;
        let cost = Cost::of(decoded, &self.capstone.insn_detail(decoded).ok()?);
        let text = (decoded.mnemonic()?, decoded.op_str()?);
        let mut instruction = Instruction::plain(decoded.len() as u8, text, cost);
        match self.arch {
            Arch::X86_64 => instruction.classify_x86_64(bytes),
            Arch::Aarch64 => instruction.classify_aarch64(bytes),
        }
        instruction.shift = Shift::of(self.arch, &instruction);
        let correction = || Correction::of(self.arch, &instruction, bytes).map(Special::Corrected);
        instruction.special = instruction.special.or_else(correction);
        Some(instruction)
    }

    /// Stands for bytes that do not decode. If Unicorn cannot run them either, the run ends there.
    pub(crate) fn unknown(&self, first_byte: u8) -> Instruction {
        let length = if self.arch == Arch::Aarch64 { 4 } else { 1 };
        // Unicorn would pass over the VEX prefix, and run the rest.
        let is_vex = self.arch == Arch::X86_64 && matches!(first_byte, 0xc4 | 0xc5);
        let special = is_vex.then_some(Special::UnsupportedVector);
        Instruction { special, ..Instruction::plain(length, (UNKNOWN, ""), Cost::unknown(length)) }
    }
}

impl Instruction {
    fn plain(length: u8, (mnemonic, operands): (&str, &str), cost: Cost) -> Self {
        Self {
            length,
            flow: Flow::Next,
            special: None,
            shift: Shift::Unknown,
            adjusts_sp: false,
            pushes: false,
            sets_link: false,
            needs_aligned_sp: false,
            cost,
            mnemonic: mnemonic.into(),
            operands: operands.into(),
        }
    }

    /// The mnemonic without prefixes such as `rep`, `bnd` and `notrack`.
    pub(crate) fn operation(&self) -> &str {
        let start = self.mnemonic.bytes().rposition(|byte| byte == b' ');
        &self.mnemonic[start.map_or(0, |space| space + 1)..]
    }

    /// Whether its text says how far it moves sp.
    pub(crate) fn has_fixed_shift(&self) -> bool {
        self.shift != Shift::Unknown
    }

    /// Whether it is one that assemblers fill gaps with, or that marks code as unreachable.
    pub(crate) fn is_padding(&self) -> bool {
        matches!(self.operation(), "nop" | "int3" | "ud2" | "udf" | "brk")
    }

    fn classify_x86_64(&mut self, bytes: &[u8]) {
        let (operation, operands) = (self.operation(), &*self.operands);
        let flow = match operation {
            "call" => Flow::Call,
            "ret" => Flow::Return(number(operands).unwrap_or(0) as u16),
            "jmp" if number(operands).is_none() => Flow::IndirectJump,
            _ if operation.starts_with('j') || operation.starts_with("loop") => Flow::Jump,
            _ if self.mnemonic.starts_with("rep") => Flow::Repeat,
            _ => Flow::Next,
        };
        let special = match operation {
            "syscall" => Some(Special::SystemCall),
            "cpuid" => Some(Special::Cpuid),
            "rdtsc" | "rdtscp" => Some(Special::TimeStamp(operation == "rdtscp")),
            "pause" => Some(Special::Yield),
            // Unicorn takes these for `cmov` and `set`.
            _ if operation.starts_with('k') => Some(Special::UnsupportedVector),
            // Unicorn ignores VEX's extra operand: `vpxor xmm0, xmm1, xmm2` gives xmm0 ^ xmm2.
            _ if operation.starts_with('v') && operands.contains("mm") => {
                let is_move = operation.starts_with("vmov") && operands.split(',').count() == 2;
                let is_wide = operands.contains("ymm") || operands.contains("zmm");
                let is_evex = bytes.first() == Some(&0x62);
                (!is_move || is_wide || is_evex).then_some(Special::UnsupportedVector)
            }
            _ => None,
        };
        self.adjusts_sp = match operation {
            "add" | "sub" | "and" | "push" | "pushfq" | "popfq" | "call" | "ret" | "enter" => true,
            "pop" => operands != "rsp",
            "lea" => operands.starts_with("rsp, [rsp"),
            _ => false,
        };
        self.pushes = self.operation() == "push";
        (self.flow, self.special) = (flow, special);
    }

    fn classify_aarch64(&mut self, bytes: &[u8]) {
        let (operation, operands) = (&*self.mnemonic, &*self.operands);
        self.flow = match operation {
            "bl" | "blr" | "blraa" | "blraaz" | "blrab" | "blrabz" => Flow::Call,
            "br" | "braa" | "braaz" | "brab" | "brabz" => Flow::IndirectJump,
            "ret" | "retaa" | "retab" => Flow::Return(0),
            "b" | "cbz" | "cbnz" | "tbz" | "tbnz" => Flow::Jump,
            _ if operation.starts_with("b.") => Flow::Jump,
            _ => Flow::Next,
        };
        let reads_counter = operands.ends_with("cntvct_el0") || operands.ends_with("cntpct_el0");
        self.special = match (operation, bytes[0] & 31) {
            ("svc", _) => Some(Special::SystemCall),
            ("yield" | "wfe", _) => Some(Special::Yield),
            ("mrs", target @ ..31) if reads_counter => {
                Some(Special::Counter(Register(target.into())))
            }
            _ => None,
        };
        self.needs_aligned_sp = operands.contains("[sp") && !operation.starts_with("prf");
        self.adjusts_sp = self.needs_aligned_sp || operands.starts_with("sp, sp");
        let written =
            if operation == "ldp" { 2 } else { usize::from(!operation.starts_with("st")) };
        self.sets_link = operands.split(", ").take(written).any(|operand| operand == "x30");
    }
}

/// Reads a number as Capstone prints it.
pub(super) fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
