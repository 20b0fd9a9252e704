//! Start-up and system calls. The functions of `hosted.c` trap if they find a wrong value.

use stepwind_emu::Sampler;

use crate::{
    fixture::{assert_fails, assert_returns, load},
    judge,
};

const HOSTED: &[&str] = &["hosted.x86_64.elf", "hosted.aarch64.elf"];

#[test]
fn main_gets_its_arguments_and_only_it_is_judged() {
    for file in HOSTED {
        let run = judge::natively(&load(file, None, &[]).unwrap()[0], Sampler::Signal);
        assert_eq!(judge::sites(&run), [""; 0]);
        let entered: Vec<_> = run.functions.iter().map(|function| &function.name).collect();
        assert_eq!(entered, ["sys", "started", "main"]);
    }
}

#[test]
fn another_entry_finds_the_heap_and_thread_that_start_up_made() {
    assert_returns(HOSTED, Some("started"), &[]);
}

#[test]
fn a_stripped_static_pie_has_its_main_found() {
    let files = ["hosted-stripped.x86_64.elf", "hosted-stripped.aarch64.elf"];
    assert_returns(&files, None, &[]);
    assert_returns(&files, Some("main"), &[]);
}

#[test]
fn mapped_memory_is_zero_and_limited() {
    assert_returns(HOSTED, Some("fresh_memory"), &[]);
}

#[test]
fn code_runs_from_memory_that_was_made_executable() {
    assert_returns(HOSTED, Some("generated_code"), &[]);
}

#[test]
fn the_guest_has_no_files_or_sockets() {
    assert_returns(HOSTED, Some("no_host"), &[]);
}

#[test]
fn cpuid_hides_what_the_emulator_gets_wrong() {
    assert_returns(&HOSTED[..1], Some("plain_processor"), &[]);
}

#[test]
fn exit_ends_the_run_cleanly() {
    assert_returns(HOSTED, Some("exits"), &[]);
}

#[test]
fn a_call_that_cannot_be_followed_ends_the_run_with_its_reason() {
    for (entry, reason) in [
        ("signals", "is `kill`, which sends SIGABRT: the program aborts"),
        ("spawns", "is `clone`, which starts a thread or process"),
        ("waits", "is `futex`, which waits for another thread, and there is none"),
        ("unknown_call", "is system call 999, which Stepwind does not provide"),
    ] {
        assert_fails(&HOSTED[..1], entry, &format!("(`syscall`) {reason}"));
        assert_fails(&HOSTED[1..], entry, &format!("(`svc #0`) {reason}"));
    }
}
