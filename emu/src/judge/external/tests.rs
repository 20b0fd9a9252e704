//! Each unwinder here is a few lines of shell.

use std::{fs, thread, time::Duration};

use serde_json::{Value, json};
use unwind_core::*;

use super::*;

const SETUP: &str = r#"echo '{"type":"hello","version":1}'; read attach; echo '{"type":"ready"}'"#;

/// Every register holds its number plus 2^63, and every byte below 0x9000 the low bits of its
/// address.
struct Thread;

impl Registers for Thread {
    fn get(&self, register: Register) -> Option<u64> {
        Some((1 << 63) + u64::from(register.0))
    }
}

impl Memory for Thread {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), UnwindError> {
        (address..).zip(buffer).for_each(|(address, byte)| *byte = address as u8);
        if address < 0x9000 { Ok(()) } else { Err(UnwindError::Unreadable(address)) }
    }
}

fn shell(script: &str) -> UnwinderCommand {
    UnwinderCommand::new("sh", ["-c", script]).with_timeout(Duration::from_secs(30))
}

/// Runs `body` for each sample, with `$id` set. `answer FIELDS` sends a `stack`.
fn per_sample(body: &str) -> UnwinderCommand {
    shell(&format!(
        r#"{SETUP}
        answer() {{ echo "{{\"type\":\"stack\",\"id\":$id,$1}}"; }}
        while read -r sample; do id=${{sample#*\"id\":}}; id=${{id%%,*}}; {body}; done"#
    ))
}

fn attached(command: &UnwinderCommand) -> ExternalUnwinder {
    let mut unwinder = command.start().unwrap();
    unwinder.attach(&Process::new(Arch::X86_64, Os::Linux)).unwrap();
    unwinder
}

fn ask(unwinder: &mut ExternalUnwinder) -> (Result<Ending, UnwindError>, Answer) {
    let sample = Sample::new(0x1000, 0x8ffc, &Thread, &Thread, 0x8000..0x9000);
    let mut answer = Answer::with_registers();
    (unwinder.unwind(&sample, &mut answer), answer)
}

fn crash(unwinder: &mut ExternalUnwinder) -> String {
    match ask(unwinder) {
        (Err(UnwindError::Crashed(reason)), answer) if answer.frames().is_empty() => reason,
        other => panic!("no crash: {other:?}"),
    }
}

#[test]
fn every_kind_of_frame_arrives_with_all_64_bits() {
    let mut unwinder = attached(&per_sample(
        r#"answer '"error":"lost","frames":[{"address":"0x1000"},{"label":"0x5"},
            {"script":"0x6","tier":2,"inline_depth":1},{"address":"0xffffffffffffffff","sp":"0x8",
            "method":"dwarf","registers":{"rbx":"0x8000000000000001"}}]' | tr -d '\n'; echo"#,
    ));
    let (ending, answer) = ask(&mut unwinder);
    assert_eq!(ending, Err(UnwindError::Other("lost".into())));
    let script = ScriptFrame { script: ScriptId(6), tier: KindId(2), inline_depth: 1 };
    let plain = |location| Frame::new(location, Method::Unspecified);
    let frames = [
        plain(Location::Code(CodeAddress::Interrupted(0x1000))),
        plain(Location::Label(LabelId(5))),
        plain(Location::Script(script)),
        Frame::code(CodeAddress::Return(u64::MAX), 8, Method::Dwarf),
    ];
    assert_eq!(answer.frames(), frames);
    assert_eq!(answer.registers(), [(3, Register(3), (1 << 63) + 1)]);
}

#[test]
fn the_unwinder_gets_registers_stack_and_the_memory_that_it_asks_for() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut unwinder = attached(&per_sample(&format!(
        r#"for at in 0x10 0x9000; do
            echo "{{\"type\":\"read\",\"address\":\"$at\",\"size\":2}}"
            read -r memory; echo "$memory" >>{log}
        done; echo "$sample" >>{log}; echo "{{\"type\":\"decline\",\"id\":$id}}""#,
        log = log.path().display()
    )));
    assert_eq!([ask(&mut unwinder).0, ask(&mut unwinder).0], [const { Ok(Ending::Declined) }; 2]);
    let log = fs::read_to_string(log).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!([&lines[0]["data"], &lines[1]["data"]], [&json!("1011"), &Value::Null]);
    assert_eq!(lines[2]["stack"], "fcfdfeff");
    assert_eq!(lines[2]["registers"]["rbp"], "0x8000000000000006");
    assert_eq!([lines[2].get("code_table"), lines[5].get("code_table")], [Some(&json!([])), None]);
}

#[test]
fn a_garbled_reply_is_a_crash_that_says_what_is_wrong() {
    for (body, reason) in [
        ("echo oops", "in `oops`"),
        (r"printf '\377\n'", "expected value"),
        (r#"answer '"frames":[{"address":4096}]'"#, "as a string"),
        (r#"answer '"frames":[{"address":"4096"}]'"#, "as a string"),
        (r#"answer '"frames":[{"adress":"0x1"}]'"#, "unknown field `adress`"),
        (r#"answer '"frames":[{"address":"0x1"},{"script":"0x1"}]'"#, "`script` and `tier`"),
        (r#"answer '"frames":[{"address":"0x1","registers":{"x0":"0x1"}}]'"#, "no register `x0`"),
        (r#"id=0; answer '"frames":[]'"#, "the answer to another sample"),
        (r#"echo '{"type":"read","address":"0x1","size":4000000000}'"#, "a read of over"),
        ("cat /dev/zero", "a line of over 64 MiB"),
    ] {
        let actual = crash(&mut attached(&per_sample(body)));
        assert!(actual.contains("garbled") && actual.contains(reason), "{body}: {actual}");
    }
}

#[test]
fn the_sample_after_a_crash_goes_to_a_new_process() {
    let mut unwinder = attached(&per_sample(r#"[ $id = 2 ] && exit 7; answer '"frames":[]'"#));
    assert_eq!(ask(&mut unwinder).0, Ok(Ending::Root));
    assert_eq!(crash(&mut unwinder), "the unwinder ended with exit status: 7");
    assert_eq!(ask(&mut unwinder).0, Ok(Ending::Root));
}

#[test]
fn a_command_that_always_dies_is_not_restarted_for_ever() {
    let mut unwinder = attached(&per_sample("exit 1"));
    let restarts = (0..50).filter(|_| !crash(&mut unwinder).contains("not restarted")).count();
    assert_eq!(restarts, 10);
}

#[test]
fn a_command_that_only_hangs_is_given_up_for_all_runs() {
    let command = shell("sleep 600").with_timeout(Duration::from_millis(50));
    let reasons: Vec<_> = (0..4).map(|_| crash(&mut attached(&command))).collect();
    assert_eq!(reasons[2], "the unwinder timed out, before its first sample");
    assert_eq!(reasons[3], "not restarted after repeated failures: the unwinder timed out");
}

#[test]
fn endless_reads_time_out_and_three_timeouts_end_the_restarts() {
    let reads = r#"while echo '{"type":"read","address":"0x0","size":9999}'; do :; done"#;
    let mut unwinder = attached(&per_sample(reads).with_timeout(Duration::from_millis(500)));
    let reasons: Vec<_> = (0..4).map(|_| crash(&mut unwinder)).collect();
    assert_eq!(reasons[2], "the unwinder timed out");
    assert!(reasons[3].starts_with("not restarted"));
}

#[test]
fn a_process_that_does_not_read_cannot_block_a_long_line() {
    let command = shell(r#"echo '{"type":"hello","version":1}'; sleep 600"#);
    let mut unwinder = command.with_timeout(Duration::from_millis(200)).start().unwrap();
    let mut process = Process::new(Arch::Aarch64, Os::Linux);
    let text = Section { name: ".text".into(), address: 1, data: vec![0; 1 << 18].into() };
    process.modules.push(Module::new("big", 0..1 << 20, vec![text]));
    unwinder.attach(&process).unwrap();
    assert!(crash(&mut unwinder).contains("timed out"));
}

#[test]
fn what_the_unwinder_started_ends_with_it() {
    let mut unwinder =
        attached(&per_sample(r#"sleep 600 & answer "\"frames\":[],\"error\":\"$!\"""#));
    let pid = ask(&mut unwinder).0.unwrap_err();
    let is_alive = || {
        let status = fs::read_to_string(format!("/proc/{pid}/status"));
        status.is_ok_and(|status| !status.contains("zombie"))
    };
    assert!(is_alive());
    drop(unwinder);
    let mut waits = (0..1000).inspect(|_| thread::sleep(Duration::from_millis(10)));
    assert!(waits.any(|_| !is_alive()));
}

#[test]
fn another_version_or_a_refusal_fails_the_attachment() {
    let refuses = SETUP.replace(r#""ready""#, r#""refuse","reason":"ELF only""#);
    for (script, reason) in [(SETUP.replace(":1", ":2"), "version 2"), (refuses, "ELF only")] {
        let result = shell(&script).start().unwrap().attach(&Process::new(Arch::X86_64, Os::Macos));
        assert!(result.unwrap_err().to_string().contains(reason));
    }
}

#[test]
fn a_command_that_cannot_run_is_an_error() {
    let error = |line: &str| line.parse().and_then(|c: UnwinderCommand| c.start()).err().unwrap();
    assert!(matches!(error(" "), CommandError::Empty));
    assert!(matches!(error("walk 'x"), CommandError::Quoting(_)));
    assert!(error("'./no such' x").to_string().starts_with("cannot run `./no such`: No such file"));
}
