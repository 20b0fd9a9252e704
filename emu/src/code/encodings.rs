//! Remembers what each encoding decodes to. Capstone takes over a microsecond for an instruction,
//! and most of a program's are the same few thousand, as are most of the next program's.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use unwind_core::Arch;

use super::{Flow, Instruction, decode::MAX_LENGTH};

/// A thread starts afresh at this many, which keeps it to a few megabytes.
const MOST: usize = 28_000;

const STARTS: usize = 1 << 12;

struct Encodings {
    known: FxHashMap<u128, Instruction>,
    /// By a hash of the first two bytes, the lengths of those that are known, as a set of bits.
    lengths: Vec<u16>,
    /// The last whose text depends on its address, with that address and the bytes there.
    placed: Option<((u64, u128), Instruction)>,
}

impl Default for Encodings {
    fn default() -> Self {
        Self { known: FxHashMap::default(), lengths: vec![0; STARTS], placed: None }
    }
}

/// The instruction that `bytes` start with, which `decode` supplies the first time.
pub(super) fn recall(
    arch: Arch,
    bytes: &[u8],
    address: u64,
    decode: impl FnOnce() -> Option<Instruction>,
) -> Option<Instruction> {
    thread_local!(static ALL: RefCell<[Encodings; 2]> = RefCell::default());
    let (most, mut padded) = (bytes.len().min(MAX_LENGTH), [0; 16]);
    padded[..most].copy_from_slice(&bytes[..most]);
    let start = (usize::from(padded[0]) * 251 + usize::from(padded[1])) % STARTS;
    let key = |length: usize| {
        u128::from_le_bytes(padded) & ((1 << (8 * length)) - 1) | (length as u128) << 120
    };
    ALL.with_borrow_mut(|all| {
        let (Encodings { known, lengths, placed }, place) =
            (&mut all[arch as usize], (address, key(most)));
        // No instruction is the start of another, so at most one length fits.
        let mut possible = (1..=most).filter(|length| lengths[start] >> length & 1 == 1);
        let last = placed.as_ref().filter(|last| last.0 == place).map(|last| &last.1);
        if let Some(instruction) = last.or_else(|| possible.find_map(|it| known.get(&key(it)))) {
            return Some(instruction.clone());
        }
        let instruction = decode()?;
        let length = usize::from(instruction.length);
        if names_an_address(arch, &instruction) {
            *placed = Some((place, instruction.clone()));
        } else if arch == Arch::Aarch64 || !bytes[..length].iter().all(is_prefix) {
            if known.len() == MOST {
                known.clear();
            }
            lengths[start] |= 1 << length;
            known.insert(key(length), instruction.clone());
        }
        Some(instruction)
    })
}

/// Capstone may take one of these for a whole instruction, depending on what follows.
fn is_prefix(byte: &u8) -> bool {
    matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0x9b | 0xf0 | 0xf2 | 0xf3)
}

/// Whether Capstone adds the instruction's own address to an operand.
fn names_an_address(arch: Arch, instruction: &Instruction) -> bool {
    let operation = instruction.operation();
    let is_literal = || {
        (operation.starts_with("ldr") || operation == "prfm") && !instruction.operands.contains('[')
    };
    matches!(instruction.flow, Flow::Call | Flow::Jump)
        || match arch {
            Arch::X86_64 => operation == "xbegin",
            Arch::Aarch64 => matches!(operation, "adr" | "adrp") || is_literal(),
        }
}

#[cfg(test)]
mod tests {
    use super::{super::decode::Decoder, *};

    fn text(arch: Arch, bytes: &[u8], address: u64) -> Option<String> {
        let instruction = Decoder::new(arch).unwrap().decode(bytes, address)?;
        Some(format!("{} {}", instruction.mnemonic, instruction.operands))
    }

    #[test]
    fn the_same_bytes_elsewhere_name_another_address() {
        let words =
            [0x1400_0004_u32, 0x1000_0080, 0x9000_0020, 0x5800_0080, 0x9800_0080, 0xd800_0080];
        let aarch64 = words.map(|word| (Arch::Aarch64, word.to_le_bytes().to_vec()));
        let x86_64 = [&[0xe8, 1, 0, 0, 0][..], &[0x74, 1], &[0xe2, 1], &[0xc7, 0xf8, 1, 0, 0, 0]];
        for (arch, bytes) in aarch64.into_iter().chain(x86_64.map(|it| (Arch::X86_64, it.into()))) {
            assert_ne!(text(arch, &bytes, 0x1000), text(arch, &bytes, 0x5000));
        }
    }

    #[test]
    fn a_known_instruction_is_not_found_in_bytes_that_stop_short_of_it() {
        let push_zero = [0x68, 0, 0, 0, 0];
        assert_eq!(text(Arch::X86_64, &push_zero, 0).as_deref(), Some("push 0"));
        assert_eq!(text(Arch::X86_64, &push_zero[..3], 0), None);
    }
}
