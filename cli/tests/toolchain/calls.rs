//! The guest's system calls, held to the real kernel's by the programs of `emu/fixtures/calls`.

use std::{
    io::ErrorKind,
    os::unix::net::UnixListener,
    process::{Command, Stdio},
};

use crate::{ARCHS, Outcome, Sandbox, natively};

#[test]
fn each_check_holds_on_this_kernel_and_in_the_guest() {
    for subject in ["memory", "files", "paths", "polling", "threads", "time", "process", "signals"]
    {
        let sandbox = Sandbox::with_sources("calls");
        let command = format!("./a.out {}", sandbox.path("scratch").display());
        for arch in ARCHS {
            sandbox.shell(&format!(
                "rm -rf scratch; mkdir scratch; {arch}-linux-gnu-gcc -O1 {subject}.c -lm"
            ));
            let (_, printed) = sandbox.emulate("--only main", &command);
            assert!(
                printed.ends_with(b" checks passed\n") && sandbox.shell("ls -A scratch").is_empty()
            );
            // qemu-user departs from Linux in several places.
            if arch == std::env::consts::ARCH {
                assert_eq!(printed, sandbox.shell(&command), "{subject}");
            }
        }
    }
}

#[test]
fn no_call_changes_the_host_or_reaches_a_socket_or_a_process() {
    let sandbox = Sandbox::with_sources("calls");
    sandbox.write("host/file", "host");
    sandbox.write("host/victim", "host");
    sandbox.write("host/folder/inner", "host");
    sandbox.shell("mkfifo host/fifo");
    let listener = UnixListener::bind(sandbox.path("host/socket")).unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut neighbour = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();

    let state =
        || sandbox.shell("find host -printf '%p %m %U %s %n %T@ %C@\\n' -type f -exec cat {} ';'");
    let before = state();
    for arch in ARCHS {
        sandbox.shell(&format!("{arch}-linux-gnu-gcc -O1 host.c"));
        let flags = format!("--only main --env NEIGHBOUR={}", neighbour.id());
        let (run, _) =
            sandbox.emulate(&flags, &format!("./a.out {}", sandbox.path("host").display()));
        for call in
            ["mount", "chroot", "reboot", "ptrace", "bind", "mknodat", "sethostname", "shmget"]
        {
            assert!(run.unknown_calls.contains(&call.into()), "{call} on {arch}");
        }
    }
    assert_eq!(String::from_utf8(state()), String::from_utf8(before));
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(neighbour.wait().unwrap().success());
}

#[test]
fn a_reservation_costs_nothing_under_a_limit_on_address_space() {
    let sandbox = Sandbox::with_process("aarch64");
    let limited = |job: &str| {
        let script =
            format!("ulimit -v 500000; exec \"$0\" check --root root --run /program {job}");
        let mut shell = Command::new("sh");
        Outcome::of(
            shell
                .args(["-c", &script, env!("CARGO_BIN_EXE_stepwind")])
                .current_dir(sandbox.path("")),
        )
    };
    limited("reserve").exits(0);
    assert!(limited("touch").exits(2).err.contains("MiB of memory that the host would give"));
}

/// qemu-user stands in for the kernel of the other architecture, with a processor that has no SVE.
#[test]
fn a_signal_frame_is_laid_out_as_the_kernel_does() {
    let sandbox = Sandbox::with_sources("calls");
    for arch in ARCHS {
        sandbox.shell(&format!("{arch}-linux-gnu-gcc -O1 frame.c"));
        let model = if arch == "aarch64" { "QEMU_CPU=cortex-a72 qemu-" } else { "qemu-" };
        let real = sandbox.shell(&format!("{} ./a.out", natively(arch).replace("qemu-", model)));
        let (_, printed) = sandbox.emulate("--only main", "./a.out");
        assert!(printed.starts_with(b"signal 11"));
        assert_eq!(String::from_utf8(printed), String::from_utf8(real), "{arch}");
    }
}
