//! Under qemu-user. Unicorn descends from QEMU, so this cannot catch a fault that they share.

use std::{path::Path, process::Command};

use unwind_core::Arch;

use super::{Step, assert_steps_as_in_unicorn, programs, with_executable};

fn logged_steps(executable: &Path) -> Vec<Step> {
    let mut qemu = Command::new("qemu-aarch64");
    // QEMU 8.1 renamed the setting.
    qemu.env("QEMU_SINGLESTEP", "1").env("QEMU_ONE_INSN_PER_TB", "1");
    let log = executable.with_extension("log");
    let status = qemu.args(["-d", "cpu,nochain", "-D"]).arg(&log).arg(executable).status();
    assert!(status.expect("qemu-aarch64").success());
    let log = std::fs::read_to_string(log).unwrap();
    let values = |name: &'static str| {
        let digits = log.split_whitespace().filter_map(move |word| word.strip_prefix(name));
        digits.map(|digits| u64::from_str_radix(digits, 16).unwrap())
    };
    values("PC=").zip(values("SP=")).collect()
}

#[test]
fn qemu_takes_the_same_steps_as_unicorn() {
    assert_steps_as_in_unicorn(Arch::Aarch64, logged_steps);
}

#[test]
fn objdump_reads_every_function_and_table_without_complaint() {
    let program = &programs(Arch::Aarch64)[0];
    let output = with_executable(program, |path| {
        Command::new("aarch64-linux-gnu-objdump").args(["-d", "--dwarf=frames"]).arg(path).output()
    });
    let output = output.expect("objdump");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains(" FDE "));
    for function in &program.functions {
        assert!(text.contains(&format!("{:016x} <{}>:", function.range.start, function.name)));
    }
}
