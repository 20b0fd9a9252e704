//! On the processor that runs the tests.

use std::{
    ops::ControlFlow,
    path::Path,
    process::{Command, Stdio},
};

use nix::{
    sys::{
        ptrace::{self, Options},
        signal::Signal::SIGTRAP,
        wait::{WaitStatus, waitpid},
    },
    unistd::Pid,
};
use stepwind_emu::{Program, observe};
use stepwind_scenarios::{
    files::{Document, Shelf},
    suite::{Selection, Suite},
};
use unwind_core::{Arch, View};

use super::{Step, assert_steps_as_in_unicorn, with_executable};

fn single_step(executable: &Path) -> Vec<Step> {
    // The shell waits for its input to close, which gives time to attach.
    let mut shell = Command::new("sh");
    shell.args(["-c", "read _; exec \"$0\""]).arg(executable).stdin(Stdio::piped());
    let mut child = shell.spawn().unwrap();
    let pid = Pid::from_raw(child.id() as i32);
    ptrace::seize(pid, Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_TRACEEXIT).unwrap();
    drop(child.stdin.take());
    // The shell's own `exec` may still be under way.
    while matches!(waitpid(pid, None).unwrap(), WaitStatus::PtraceEvent(..))
        && Path::new(&format!("/proc/{pid}/exe")).read_link().unwrap().file_name()
            != executable.file_name()
    {
        ptrace::cont(pid, None).unwrap();
    }
    let mut steps = Vec::new();
    loop {
        ptrace::step(pid, None).unwrap();
        match waitpid(pid, None).unwrap() {
            WaitStatus::Stopped(_, SIGTRAP) => {
                steps.push(ptrace::getregs(pid).map(|now| (now.rip, now.rsp)).unwrap());
            }
            WaitStatus::PtraceEvent(..) => break,
            other => panic!("{other:?} after {:x?}", steps.last()),
        }
    }
    ptrace::cont(pid, None).unwrap();
    assert!(child.wait().unwrap().success());
    steps
}

#[test]
fn the_processor_takes_the_same_steps_as_unicorn() {
    assert_steps_as_in_unicorn(Arch::X86_64, single_step);
}

fn through_the_jit() -> Program {
    let yaml = "
        override: { tables: true }
        functions:
          main: { kind: native, body: [call: script] }
          script: { kind: ion, body: [call: builtin] }
          builtin: { kind: native, body: [work: 1] }";
    let scenario = Document::from_text(Shelf::Library, "jit.yaml".as_ref(), yaml).unwrap();
    let mut selection = Selection::default();
    selection.archs = vec![Arch::X86_64];
    Suite::of(scenario, selection).unwrap().cases()[0].compile().unwrap().program
}

#[test]
fn a_result_that_was_not_predicted_is_exit_status_1() {
    let status = |program: &Program| with_executable(program, |path| Command::new(path).status());
    let mut program = through_the_jit();
    assert_eq!(status(&program).unwrap().code(), Some(0));
    *program.prediction.as_mut().unwrap().result.as_mut().unwrap() ^= 1 << 40;
    assert_eq!(status(&program).unwrap().code(), Some(1));
}

#[test]
fn gdb_walks_through_native_and_jit_code_by_the_joined_tables() {
    let program = through_the_jit();
    let commands = ["set backtrace past-main", "break *builtin", "run", "backtrace"];
    let output = with_executable(&program, |path| {
        let commands = commands.iter().flat_map(|command| ["-ex", command]);
        Command::new("gdb")
            .env_remove("DEBUGINFOD_URLS")
            .args(["-nx", "-batch"])
            .args(commands)
            .arg(path)
            .output()
            .unwrap()
    });
    let text = String::from_utf8(output.stdout).unwrap();
    let frames = text.lines().filter(|line| line.starts_with('#'));
    let names: Vec<_> =
        frames.map(|line| line.split_once(" in ").unwrap().1.trim_end_matches(" ()")).collect();

    let mut truth = Vec::new();
    observe(&program, &mut [], &Default::default(), |stop| {
        truth = stop.named_truth(View::Physical);
        match stop.function().name.as_str() {
            "builtin" => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    });
    assert_eq!(names, truth.iter().map(|frame| frame.name.base()).collect::<Vec<_>>(), "{text}");
    assert!(names.contains(&"script"));
}
