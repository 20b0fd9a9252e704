//! What differs between the two processors.

use unicorn_engine::{
    Arm64CpuModel, Mode, RegisterARM64, RegisterARM64CP, RegisterX86, Unicorn, uc_error,
};
use unwind_core::{Arch, Os};

macro_rules! numbers {
    ($set:ident: $($name:ident)*) => { &[$($set::$name as i32),*] };
}

/// Unicorn's numbers for the general-purpose registers, indexed by DWARF number.
pub(super) const fn register_numbers(arch: Arch) -> &'static [i32] {
    match arch {
        Arch::X86_64 => numbers![RegisterX86:
            RAX RDX RCX RBX RSI RDI RBP RSP R8 R9 R10 R11 R12 R13 R14 R15],
        Arch::Aarch64 => numbers![RegisterARM64:
            X0 X1 X2 X3 X4 X5 X6 X7 X8 X9 X10 X11 X12 X13 X14 X15
            X16 X17 X18 X19 X20 X21 X22 X23 X24 X25 X26 X27 X28 X29 X30 SP],
    }
}

/// Unicorn's number for the register that points to the thread's own data.
pub(super) fn thread_register(arch: Arch, os: Os) -> i32 {
    match (arch, os) {
        (Arch::X86_64, Os::Linux) => RegisterX86::FS_BASE as i32,
        (Arch::X86_64, _) => RegisterX86::GS_BASE as i32,
        (Arch::Aarch64, Os::Windows) => RegisterARM64::X18 as i32,
        (Arch::Aarch64, Os::Macos) => RegisterARM64::TPIDRRO_EL0 as i32,
        (Arch::Aarch64, _) => RegisterARM64::TPIDR_EL0 as i32,
    }
}

pub(super) fn open<D>(arch: Arch, data: D) -> Result<Unicorn<'static, D>, uc_error> {
    match arch {
        Arch::X86_64 => Unicorn::new_with_data(unicorn_engine::Arch::X86, Mode::MODE_64, data),
        Arch::Aarch64 => Unicorn::new_with_data(unicorn_engine::Arch::ARM64, Mode::ARM, data),
    }
}

/// The default aarch64 processor lacks `retaa` and the atomics of Armv8.1.
pub(super) fn choose_model<D>(arch: Arch, unicorn: &mut Unicorn<'_, D>) -> Result<(), uc_error> {
    match arch {
        Arch::X86_64 => Ok(()),
        Arch::Aarch64 => unicorn.ctl_set_cpu_model(Arm64CpuModel::MAX as i32),
    }
}

/// Makes aarch64's `pacia` and `pacib` sign. Otherwise they do nothing.
pub(super) fn enable_signing<D>(unicorn: &mut Unicorn<'_, D>) -> Result<(), uc_error> {
    let settings = [
        ([3, 0, 1, 0, 0], 1 << 31 | 1 << 30), // SCTLR_EL1: EnIA, EnIB
        ([3, 6, 1, 1, 0], 1 | 1 << 10 | 1 << 16 | 1 << 17), // SCR_EL3: NS, RW, APK, API
        ([3, 4, 1, 1, 0], 1 << 31 | 1 << 40 | 1 << 41), // HCR_EL2: RW, APK, API
        ([3, 0, 2, 1, 0], 0x243f_6a88_85a3_08d3), // APIAKeyLo_EL1
        ([3, 0, 2, 1, 2], 0x1319_8a2e_0370_7344), // APIBKeyLo_EL1
    ];
    for ([op0, op1, crn, crm, op2], bits) in settings {
        let mut register = RegisterARM64CP { op0, op1, crn, crm, op2, val: 0 };
        unicorn.reg_read_arm64_coproc(&mut register)?;
        register.val |= bits;
        unicorn.reg_write_arm64_coproc(&register)?;
    }
    Ok(())
}
