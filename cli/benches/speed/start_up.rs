//! The instructions before `--from`, in SpiderMonkey's shell.

use std::path::Path;

use unwind_core::Arch;

use crate::{Result, stepwind, usage::measure};

/// The CPU time of `js102 -e 1` with only its last call judged, against that under qemu-user.
pub fn against_qemu(arch: Arch, turns: u32) -> Result<f64> {
    let root = format!("{}/js102-{arch}", env!("CARGO_TARGET_TMPDIR"));
    let shell = format!("{root}/usr/bin/js102");
    if !Path::new(&shell).exists() {
        stepwind(&["fetch", "spidermonkey-102", "--arch", arch.name(), "--root", &root])?;
    }
    let check = ["check", "--jobs=1", "--root", &root, "--from=_exit", "--run", &shell, "-e", "1"];
    let (mut own, mut qemu) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..turns {
        own = own.min(stepwind(&check)?.cpu);
        qemu = qemu.min(measure(format!("qemu-{arch}"), &["-L", &root, &shell, "-e", "1"])?.cpu);
    }
    Ok(own / qemu)
}
