//! Carries out the instructions that Unicorn computes wrongly.
//!
//! `fixtures/instructions/survey.py` finds them, and holds these corrections to a real processor.
//! Each costs a stop of the emulator, so one takes only the forms, and the states, that need it.

mod aarch64;
mod elementary;
mod environment;
mod format;
mod integer;
mod operands;
mod real;
mod sse;
mod strings;
mod x87;

use format::Format;
use operands::Operands;
use unwind_core::{Arch, Register};

use super::{Instruction, Site};
use crate::tracee::{
    Tracee,
    unicorn::{Control, Machine, MachineError},
};

type Result<T = ()> = std::result::Result<T, MachineError>;

/// What is done about an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Correction {
    /// It ends the run. The guest is not told that the processor has it.
    Refuse,
    Integer,
    /// `cmpxchg` on 32 bits of memory, which clears the top of `rax` even if it succeeds.
    Exchange,
    /// `phadd` or `phsub` of a register with itself, which reads what it has already written.
    Horizontal,
    Sse,
    /// `min` or `max`, which returns a denormal operand that should count as zero.
    Extreme,
    /// `round`, which reports an inexact result when told not to.
    Round,
    Strings,
    X87,
    /// `fst` or `fstp` to a shorter format, which leaves a NaN signalling.
    Narrow,
    /// It reads or writes the control and status of the x87 or SSE.
    Environment,
    /// It should make the x87's registers those of MMX.
    EnterMmx,
    /// aarch64's `ldsmax` or `ldsmin`, which compares without sign.
    SignedAtomic,
}

/// Who carries out the instruction.
enum Outcome {
    Done,
    /// The machine is now in a state from which Unicorn gets it right.
    Prepared,
}

impl Correction {
    pub(super) fn of(arch: Arch, instruction: &Instruction, bytes: &[u8]) -> Option<Self> {
        match arch {
            Arch::X86_64 => Self::of_x86_64(instruction, bytes),
            Arch::Aarch64 => aarch64::correction(instruction, bytes),
        }
    }

    fn of_x86_64(instruction: &Instruction, bytes: &[u8]) -> Option<Self> {
        let (operation, operands) = (instruction.operation(), &*instruction.operands);
        let (first, rest) = operands.split_once(", ").unwrap_or((operands, ""));
        let (in_memory, is_relative) = (operands.contains('['), operands.contains("[rip"));
        let last_byte = bytes[usize::from(instruction.length) - 1];
        let starts = |prefixes: &[&str]| prefixes.iter().any(|start| operation.starts_with(start));
        Some(match operation {
            "extrq" | "insertq" | "movntsd" | "movntss" => Self::Refuse,
            // Two runs would differ.
            "rdrand" | "rdseed" => Self::Refuse,
            _ if starts(&["incssp", "xsave", "xrstor"]) => Self::Refuse,
            // The layout of 16-bit code.
            "fnstenv" | "fldenv" | "fnsave" | "frstor" if bytes[0] == 0x66 => Self::Refuse,

            "adcx" | "adox" | "bextr" | "blsi" | "bzhi" | "pdep" => Self::Integer,
            // Unicorn counts the displacement from before the immediate.
            "rorx" | "shld" | "shrd" if is_relative => Self::Integer,
            "neg" if instruction.mnemonic.starts_with("lock") => Self::Integer,
            "cmpxchg" if !in_memory => Self::Integer,
            "cmpxchg" if first.starts_with("dword") => Self::Exchange,

            _ if first == rest && starts(&["phadd", "phsub"]) => Self::Horizontal,
            "dpps" | "dppd" | "rcpps" | "rcpss" | "rsqrtps" | "rsqrtss" => Self::Sse,
            "vzeroall" | "vzeroupper" => Self::Sse,
            "cvtpi2pd" | "cvtpi2ps" if in_memory => Self::Sse,
            _ if starts(&["minp", "mins", "maxp", "maxs"]) => Self::Extreme,
            _ if starts(&["round"]) && last_byte & 8 != 0 => Self::Round,
            _ if starts(&["pcmpestr"]) => Self::Strings,
            // The search for a substring.
            _ if starts(&["pcmpistr"]) && last_byte & 12 == 12 => Self::Strings,
            "emms" | "palignr" | "pmaddubsw" | "pmulhrsw" | "pshufb" if !first.starts_with('x') => {
                Self::EnterMmx
            }
            _ if first.starts_with("mm") && starts(&["pabs", "phadd", "phsub", "psign"]) => {
                Self::EnterMmx
            }

            "f2xm1" | "fcos" | "fpatan" | "fptan" | "fsin" | "fsincos" | "fyl2x" | "fyl2xp1"
            | "fprem" | "fprem1" | "fscale" | "fxtract" | "fbstp" | "fisttp" | "fldl2e"
            | "fldl2t" | "fldlg2" | "fldln2" | "fldpi" => Self::X87,
            "fist" | "fistp" if first.starts_with("word") => Self::X87,
            "fst" | "fstp" if first.starts_with(['d', 'q']) => Self::Narrow,
            "fld" if first.starts_with(['d', 'q']) => Self::X87,
            _ if starts(&["fcomi", "fucomi", "fcompi", "fucompi"]) => Self::X87,
            "ldmxcsr" | "stmxcsr" | "vldmxcsr" | "vstmxcsr" | "fldcw" | "fnstsw" | "fnclex"
            | "fninit" | "fnstenv" | "fldenv" | "fnsave" | "frstor" | "fxsave" | "fxsave64"
            | "fxrstor" | "fxrstor64" => Self::Environment,
            _ => return None,
        })
    }

    /// Whether Unicorn might go wrong from the machine's present state.
    pub(super) fn is_needed(self, machine: &Machine) -> bool {
        match self {
            Self::Exchange => machine.register(Register(0)) >> 32 != 0,
            Self::Extreme => machine.control(Control::Mxcsr) & sse::DENORMALS_ARE_ZERO != 0,
            Self::Round => machine.control(Control::Mxcsr) & format::INEXACT == 0,
            Self::Narrow => machine.st(0).is_ok_and(|top| Format::EXTENDED.decode(top).is_nan()),
            _ => true,
        }
    }

    /// Returns the pc from which Unicorn is to go on.
    pub(super) fn apply(self, machine: &mut Machine, site: &Site) -> Result<u64> {
        let (operation, next) =
            (site.instruction.operation(), site.pc.wrapping_add(site.instruction.length.into()));
        let carry_out = match self {
            Self::Refuse => return Err(MachineError::Invalid),
            Self::SignedAtomic => {
                return aarch64::signed_atomic(machine, &site.bytes).and(Ok(next));
            }
            Self::EnterMmx => return x87::enter_mmx(machine).and(Ok(site.pc)),
            Self::Integer | Self::Exchange => integer::carry_out,
            Self::Horizontal => sse::horizontal,
            Self::Sse | Self::Extreme | Self::Round => sse::carry_out,
            Self::Strings => strings::carry_out,
            Self::X87 | Self::Narrow => x87::carry_out,
            Self::Environment => environment::carry_out,
        };
        Ok(match carry_out(operation, &mut Operands::new(machine, site)?)? {
            Outcome::Done => next,
            Outcome::Prepared => site.pc,
        })
    }
}

/// Reads memory with the guest's rights.
fn load(machine: &Machine, address: u64, buffer: &mut [u8]) -> Result {
    let read = machine.read_some(address, buffer).len();
    if read == buffer.len() { Ok(()) } else { Err(MachineError::Read(address + read as u64)) }
}

/// Writes memory with the guest's rights.
fn store(machine: &mut Machine, address: u64, bytes: &[u8]) -> Result {
    let reached = machine.memory().reach(address, bytes.len() as u64, |access| access.write);
    if reached < bytes.len() as u64 {
        let at = address + reached;
        return Err(machine
            .mapping(at)
            .map_or(MachineError::Write(at), |_| MachineError::ReadOnly(at)));
    }
    machine.write(address, bytes)?;
    // The bytes may have been code.
    machine.drop_stale_code()
}

/// The low `bits` bits, of which there is at least one.
fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

/// The low `bits` bits of `value`, as a signed number.
fn signed(value: u128, bits: u32) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

/// The lane at `index` of a vector whose lanes have `bits` bits.
fn lane(vector: u128, bits: u32, index: u32) -> u128 {
    vector >> (index * bits) & mask(bits)
}
