//! `check --write-baseline` and `--baseline`.

use std::fs;

use crate::Sandbox;

/// `outer` says nothing of its push while it calls. `PLANT` is a place for a second fault beneath.
const PROGRAM: &str = "
arch: x86_64
functions:
  main: { kind: native, body: [call: outer] }
  outer:
    asm: |
      push rbx
      PAD
      call inner
      pop rbx
      ret
  inner:
    asm: |
      push rbp
      .cfi_adjust_cfa_offset 8
      PLANT
      pop rbp
      .cfi_adjust_cfa_offset -8
      ret
expect: { dwarf: exact }
";
const BAD_ROW: &str = "push rax\n      pop rax";

fn with_baseline() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.build("nop", "nop");
    sandbox.run("stepwind check p.yaml").exits(1);
    sandbox.run("stepwind check p.yaml --write-baseline known").exits(0);
    sandbox
}

impl Sandbox {
    fn build(&self, pad: &str, plant: &str) {
        self.write("p.yaml", PROGRAM.replace("PAD", pad).replace("PLANT", plant));
    }

    fn baseline(&self) -> String {
        fs::read_to_string(self.path("known")).unwrap()
    }
}

#[test]
fn a_baseline_names_causes_and_outlasts_a_move() {
    let sandbox = with_baseline();
    let text = sandbox.baseline();
    let faults: Vec<_> = text.lines().filter(|line| line.starts_with("(program)")).collect();
    assert!(!faults.is_empty() && faults.iter().all(|it| it.contains("| outer |")), "{text}");
    sandbox.build("mov eax, 7\n      nop", "xor ecx, ecx");
    let outcome = sandbox.run("stepwind check p.yaml --baseline known").exits(0);
    assert_eq!(outcome.err, "");
}

#[test]
fn a_new_fault_fails_although_a_known_one_spoils_the_same_stops() {
    let sandbox = with_baseline();
    sandbox.build("nop", BAD_ROW);
    let outcome = sandbox.run("stepwind check p.yaml --baseline known").exits(1);
    assert!(outcome.err.contains("not in the baseline") && outcome.err.contains("| inner |"));
    assert!(!outcome.err.contains("| outer |"), "{}", outcome.err);
}

#[test]
fn a_fault_that_is_gone_is_a_note() {
    let sandbox = with_baseline();
    sandbox.build("nop", BAD_ROW);
    sandbox.run("stepwind check p.yaml --write-baseline known").exits(0);
    sandbox.build("nop", "nop");
    let outcome = sandbox.run("stepwind check p.yaml --baseline known").exits(0);
    assert!(outcome.err.contains("did not happen") && outcome.err.contains("| inner |"));
}

#[test]
fn a_baseline_saved_on_windows_is_the_same_baseline() {
    let sandbox = with_baseline();
    let text = format!("\u{feff}{}", sandbox.baseline().replace('\n', "\r\n"));
    let wide: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), wide] {
        sandbox.write("known", bytes);
        assert_eq!(sandbox.run("stepwind check p.yaml --baseline known").exits(0).err, "");
    }
}

#[test]
fn a_damaged_baseline_is_refused_at_its_line() {
    let sandbox = with_baseline();
    let good = sandbox.baseline();
    for (text, cause) in [
        (String::new(), "line 1: a baseline starts with"),
        (good.replace("baseline 1", "baseline 2"), "its version is `2`"),
        (good.replace("\n[", "\n<<<<<<< HEAD\n["), "line 4: a merge has left a conflict"),
        (good.replace(" | outer", ""), "line 5: a fault has six fields"),
        (good.replace("\n[", "\n# ["), "line 5: a heading"),
    ] {
        sandbox.write("known", text);
        sandbox.run("stepwind check p.yaml --baseline known").refuses(cause);
    }
}

#[test]
fn a_baseline_replaces_only_a_baseline_and_only_after_a_whole_run() {
    let sandbox = with_baseline();
    let before = sandbox.baseline();
    sandbox.write("notes", "mine");
    sandbox.run("stepwind check p.yaml --write-baseline notes").refuses("no baseline");
    sandbox
        .run("stepwind check p.yaml --write-baseline known --max-stops 3")
        .refuses("not written");
    assert_eq!(sandbox.baseline(), before);
}
