//! `docs/comparison.md` is what `scripts/compare` measures.

use std::process::Command;

use crate::sandbox::Outcome;

/// The other tables depend on the versions of the host's compilers and libraries. Rust's standard
/// library may be there for the host alone, so that adapter has a test of its own.
#[test]
fn the_tables_of_scenarios_are_what_the_script_prints() {
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/compare"));
    script.arg(env!("CARGO_BIN_EXE_stepwind")).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    script.args(["--only", "scenarios", "--without", "rust-backtrace"]);
    let printed = Outcome::of(&mut script).exits(0).out;

    let page = include_str!("../../../docs/comparison.md").lines();
    let page: Vec<_> = page.filter(|line| !line.starts_with("| `rust-backtrace` |")).collect();
    let tables: Vec<_> = printed.trim_end().split("\n\n").collect();
    assert_eq!(tables.len(), 2, "{printed}");
    for table in tables {
        assert!(table.matches("\n| `").count() >= 10, "{table}");
        assert!(page.join("\n").contains(table), "it now prints:\n{table}");
    }
}
