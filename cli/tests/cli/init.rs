//! `stepwind init`. `scripts/try-init` shows that `cargo test` then passes.

use std::{fs, process::Command};

use crate::{Outcome, Sandbox};

const PACKAGE: &str =
    "# Mine.\r\n[package]\r\nname = 'jit'\r\n\r\n[dev-dependencies]\r\ninsta = '1'";

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

fn names(sandbox: &Sandbox) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path("")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn what_it_writes_checks_with_no_warning_and_names_its_schemas() {
    let sandbox = Sandbox::new();
    sandbox.run("stepwind init").exits(0).prints("Next: cargo test");
    sandbox.run("stepwind check --strict stepwind/scenarios").exits(0);
    for (file, kind) in [("scenarios/first.yaml", "scenario"), ("engines/my-jit.yaml", "engine")] {
        let text = read(&sandbox, &format!("stepwind/{file}"));
        let schema = text.lines().next().unwrap().split_once("$schema=../").unwrap().1;
        let wanted = sandbox.run(&format!("stepwind schema {kind}")).out;
        assert_eq!(read(&sandbox, &format!("stepwind/{schema}")), wanted);
    }
    assert!(read(&sandbox, ".github/workflows/stepwind.yml").contains("--fail-if-worse"));
    let layouts = read(&sandbox, "tests/snapshots/stepwind/engines/my-jit.aarch64.snap");
    assert!(layouts.contains("kind baseline-stub"));
}

#[test]
fn the_slots_of_its_engine_can_be_changed() {
    let sandbox = Sandbox::new();
    sandbox.run("stepwind init").exits(0);
    let engine = read(&sandbox, "stepwind/engines/my-jit.yaml");
    for (old, new) in
        [("reserved: 9", "reserved: 10"), ("callee-token, descriptor", "descriptor, callee-token")]
    {
        assert!(engine.contains(old));
        sandbox.write("stepwind/engines/my-jit.yaml", engine.replace(old, new));
        sandbox.run("stepwind check --strict stepwind/scenarios").exits(0);
    }
}

#[test]
fn a_crate_is_its_own_workspace_unless_another_lists_it() {
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", "[workspace]\nmembers = ['crates/*']");
    for (folder, is_own) in [("crates/frames", false), ("crates/a/b", true), ("tools", true)] {
        sandbox.run(&format!("stepwind init {folder}")).exits(0);
        assert_eq!(read(&sandbox, &format!("{folder}/Cargo.toml")).contains("[workspace]"), is_own);
    }
}

#[test]
fn a_manifest_keeps_its_bytes_and_gains_two_tables() {
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", PACKAGE);
    sandbox.run("stepwind init --git 'file:///a \"b\"' --rev 12ab").exits(0).prints("Added to");
    let manifest = read(&sandbox, "Cargo.toml");
    assert!(manifest.starts_with(PACKAGE) && !manifest.replace("\r\n", "").contains('\n'));
    let manifest: toml_edit::DocumentMut = manifest.parse().unwrap();
    let dependency = &manifest["dev-dependencies"]["stepwind-snapshots"];
    assert_eq!(dependency["git"].as_str(), Some("file:///a \"b\""));
    assert_eq!(dependency["rev"].as_str(), Some("12ab"));
    assert_eq!(manifest["test"][0]["harness"].as_bool(), Some(false));
    assert!(!sandbox.path(".gitignore").exists());
}

#[test]
fn with_a_file_in_the_way_nothing_is_written() {
    for (file, text, cause) in [
        ("tests/stepwind.rs", "mine", "is there already"),
        ("stepwind/scenarios/other.yaml", "mine", "is there already"),
        ("stepwind/engines/my-jit.yaml", "mine", "is there already"),
        ("stepwind", "a file", "cannot create"),
        ("Cargo.toml", "[workspace]\n", "it has no `[package]`"),
        ("Cargo.toml", "[package\n", "line 1"),
        ("Cargo.toml", "[package]\n[[test]]\nname = 'stepwind'\n", "a test called `stepwind`"),
        ("Cargo.toml", "dev-dependencies = {}\n[package]\n", "inline"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        sandbox.run("stepwind init").refuses(cause);
        assert_eq!(read(&sandbox, file), text);
        assert_eq!(names(&sandbox), [file.split('/').next().unwrap()]);
    }
}

#[test]
fn a_write_that_fails_leaves_nothing() {
    let sandbox = Sandbox::new();
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -f 8; exec \"$0\" init new", env!("CARGO_BIN_EXE_stepwind")]);
    Outcome::of(command.current_dir(sandbox.path(""))).refuses("too large");
    assert!(names(&sandbox).is_empty());
}

#[test]
fn the_workflow_goes_to_the_top_of_the_repository_unless_one_is_there() {
    let sandbox = Sandbox::new();
    sandbox.write(".git/HEAD", "");
    sandbox.run("stepwind init 'jit/it: #1'").exits(0).prints("cd 'jit/it: #1' && cargo test");
    let workflow = read(&sandbox, ".github/workflows/stepwind.yml");
    assert!(workflow.contains("CRATE: \"jit/it: #1\"\n"));
    sandbox.run("stepwind init other").exits(0).prints("stepwind.yml as it is");
    assert_eq!(read(&sandbox, ".github/workflows/stepwind.yml"), workflow);
}
