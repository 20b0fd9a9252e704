//! An adapter's answers, wrong ones included, are those of the real tool on a live process.

use std::fs;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// Each of the three has to guess in this one, and some of the guesses are wrong.
const SCENARIO: &str = "jit-code-without-tables --os linux --arch x86_64";

/// The program lies in the first 4 GiB. The stack does not, and is elsewhere in the emulator.
fn comparable(word: &str) -> Option<u32> {
    u64::from_str_radix(word.trim_start_matches("0x"), 16).unwrap().try_into().ok()
}

/// `live` gives a line of shell that steps `prog` from an address for some stops, and prints a line
/// of `#NUMBER ADDRESS` for each frame.
fn assert_same_stacks(adapter: &str, live: impl Fn(&Sandbox, u32, usize) -> String) {
    let sandbox = Sandbox::new().and_adapters();
    sandbox.run(&format!("stepwind export {SCENARIO} --out prog")).exits(0);
    let flags = "--sampler suspend --unwinder-timeout 60 --run ./prog";
    let line = format!("stepwind check --unwinder-cmd \"sh -c '{adapter} | tee said'\" {flags}");
    sandbox.run(&line).exits(1);
    let said = fs::read_to_string(sandbox.path("said")).unwrap();
    let said = said.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let address = |frame: &Value| comparable(frame["address"].as_str().unwrap());
    let emulated: Vec<Vec<_>> = said
        .filter_map(|message| Some(message["frames"].as_array()?.iter().map(address).collect()))
        .collect();
    assert!(emulated.len() > 100);

    let printed = sandbox.shell(&live(&sandbox, emulated[0][0].unwrap(), emulated.len()));
    let mut stacks = Vec::new();
    for line in String::from_utf8(printed).unwrap().lines() {
        let Some((_, frame)) = line.split_once('#') else { continue };
        let words: Vec<_> = frame.split_whitespace().collect();
        if words[0] == "0" {
            stacks.push(Vec::new());
        }
        stacks.last_mut().unwrap().push(comparable(words[1]));
    }
    assert_eq!(emulated, stacks);
}

#[test]
fn gdb_prints_the_same_backtraces() {
    assert_same_stacks("adapters/gdb", |sandbox, start, stops| {
        let settings = "set backtrace past-main on
                        set backtrace past-entry on
                        set print frame-info location-and-address";
        let steps = "backtrace\nstepi\n".repeat(stops);
        sandbox.write("commands", format!("{settings}\ntbreak *{start}\nrun\n{steps}"));
        "gdb-multiarch -nx -batch -x commands prog".into()
    });
}

#[test]
fn lldb_prints_the_same_backtraces() {
    assert_same_stacks("adapters/lldb", |sandbox, start, stops| {
        let settings = r##"settings set frame-format "#${frame.index} ${frame.pc}\n""##;
        let launch = format!("process launch --stop-at-entry\ntbreak {start:#x}\ncontinue");
        sandbox.write("commands", format!("{settings}\n{launch}\n{}", "bt\nsi\n".repeat(stops)));
        "lldb-19 -x -b -s commands prog | sed -n '/^(lldb) bt/,/^(lldb) si/ { /thread/!p }'".into()
    });
}

#[test]
fn libunwind_finds_the_same_stacks_through_ptrace() {
    assert_same_stacks("./libunwind-remote", |sandbox, start, stops| {
        sandbox.write("tracer.c", include_str!("live.c"));
        format!("cc tracer.c -lunwind-ptrace -lunwind-generic; ./a.out ./prog {start} {stops}")
    });
}
