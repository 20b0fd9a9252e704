//! The x86-64 processor that the guest is told of: x86-64-v2 and no more, so that programs which
//! choose their code at run time never choose AVX, which Unicorn computes wrongly.

use unwind_core::Register;

use super::{Machine, MachineError};
use crate::tracee::Tracee;

/// `rax`, `rbx`, `rcx`, `rdx`.
const RESULTS: [Register; 4] = [Register(0), Register(3), Register(2), Register(1)];

/// Carries out `cpuid`.
pub(crate) fn cpuid(machine: &mut Machine) -> Result<(), MachineError> {
    let values = leaf(machine.register(RESULTS[0]) as u32);
    RESULTS
        .into_iter()
        .zip(values)
        .try_for_each(|(to, value)| machine.set_register(to, value.into()))
}

/// glibc reads no features from a vendor that it does not know, and AMD's way of describing caches
/// is the shorter.
fn leaf(number: u32) -> [u32; 4] {
    let bits = |bits: &[u32]| bits.iter().map(|bit| 1 << bit).sum();
    let vendor = |highest| {
        let [b, d, c] = [*b"Auth", *b"enti", *b"cAMD"].map(u32::from_le_bytes);
        [highest, b, c, d]
    };
    match number {
        0 => vendor(7),
        1 => [
            0x0010_0f22,                       // family 0x10
            0x0000_0800,                       // cache lines of 64 bytes
            bits(&[0, 9, 13, 19, 20, 23]),     // SSE3, SSSE3, CX16, SSE4.1, SSE4.2, POPCNT
            bits(&[0, 8, 15, 23, 24, 25, 26]), // FPU, CX8, CMOV, MMX, FXSR, SSE, SSE2
        ],
        0x8000_0000 => vendor(0x8000_0006),
        0x8000_0001 => [0, 0, bits(&[0]), bits(&[11, 20, 29])], // LAHF; SYSCALL, NX, long mode
        0x8000_0005 => [0, 0, 0x4002_0140, 0x4002_0140],        // L1: 64 KiB each
        0x8000_0006 => [0, 0, 0x0200_8140, 0x0010_a140],        // L2: 512 KiB; L3: 2 MiB
        _ => [0; 4],
    }
}
