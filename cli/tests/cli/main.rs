//! The `stepwind` command, from the outside.

mod bad_input;
mod baselines;
mod binaries;
mod check;
mod explain;
mod guests;
mod init;
mod long_runs;
mod manual;
mod mistakes;
mod mutants;
mod output;
mod overwriting;
mod profile;
mod rediscovery;
mod review;
mod run;
mod sandbox;
mod writing;

use sandbox::{Outcome, Sandbox};
use serde_json::Value;

/// `leaf` pushes a register and tells the table one instruction late, so that `dwarf` is not exact
/// at `leaf+1`. On aarch64 all is well.
const LATE: &str = "
functions:
  main: { kind: native, body: [call: leaf] }
  leaf:
    asm:
      x86_64: |
        push rbx
        nop
        .cfi_adjust_cfa_offset 8
        pop rbx
        .cfi_adjust_cfa_offset -8
        ret
      aarch64: |
        nop
        ret
";

/// A scenario but for its `expect`. `jit` loses `caller` at five stops in the prologue of `callee`.
const TWO_SCRIPTS: &str = "\
arch: x86_64
functions:
  main: { body: [call: caller] }
  caller: { kind: baseline, body: [call: callee] }
  callee: { kind: baseline, body: [work: 1] }
";

impl Sandbox {
    /// With `late.yaml`, and `late.elf`, whose table is wrong at `f+14` and `f+16`.
    fn with_faults() -> Self {
        let sandbox = Self::new();
        sandbox.write("late.yaml", LATE);
        sandbox.fixture("late-annotation.x86_64.elf", "late.elf");
        sandbox
    }
}

impl Outcome {
    /// Asserts exit status 2, and that standard error holds `cause`.
    #[track_caller]
    fn refuses(self, cause: &str) -> Self {
        assert!(self.err.contains(cause), "no {cause:?} in:\n{}", self.err);
        self.exits(2)
    }

    /// The runs of a JSON report.
    fn runs(&self) -> Vec<Value> {
        let report: Value = serde_json::from_str(&self.out).unwrap();
        assert_eq!(report["version"], 1);
        report["runs"].as_array().unwrap().clone()
    }

    /// These fields of each run, joined by spaces.
    fn fields(&self, names: &[&str]) -> Vec<String> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let row = |run: &Value| names.iter().map(|name| text(&run[name])).collect::<Vec<_>>();
        self.runs().iter().map(|run| row(run).join(" ")).collect()
    }
}
