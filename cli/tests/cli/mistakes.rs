//! A slip in a file or a flag is named, and never leaves a check green in silence.

use std::{fs, os::unix::fs::symlink};

use serde_json::Value;

use crate::{LATE, Sandbox, TWO_SCRIPTS};

fn base() -> String {
    format!("{TWO_SCRIPTS}expect: {{ jit: known }}")
}

fn with_base() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("base.yaml", base());
    sandbox
}

/// Each is a line to put after `extends: base.yaml`, the text at which its warning points, and a
/// part of that warning.
const IDLE: [(&str, &str, &str); 18] = [
    ("override: { frames: { iom: { slots: [return-address] } } }", "iom", "did you mean `ion`?"),
    ("functions: { calee: { kind: ion } }", "calee", "never called: did you mean `callee`?"),
    ("functions: { spare: { asm: ret } }", "spare", "`spare` is never called"),
    ("functions: { callee: { body: [bailout] } }", "bailout", "no tier to bail out to"),
    ("functions: { callee: { body: [osr: baseline-interpreter] } }", "osr", "does nothing"),
    ("override: { known: [inherit, { unwinder: gekco, verdict: wrong }] }", "gekco", "`gecko`?"),
    ("override: { known: [inherit, { verdict: wrong, in: prolog }] }", "prolog", "`prologue`?"),
    (
        "override: { exceptions: { catch: [set: { exit-fram: 0 }] } }",
        "set: {",
        "did you mean `exit-frame`",
    ),
    ("override: { calls: [inherit, { from: ion, to: ion }] }", "{ from", "never chosen"),
    ("expect: { macos: { frame-pointer: exact } }", "macos", "is for x86_64 linux"),
    ("expect: { jit: [known, { verdict: wrong, os: macos }] }", "{ verdict", "applies to no run"),
    ("unwinders: { mine: { use: dwarf } }", "mine", "`mine` never runs"),
    ("skip: [prologue]", "prologue", "`prologue` matches no code"),
    (
        "override: { frames: { ion: { after-osr: [flag-osr] } } }",
        "after-osr",
        "only an interpreter",
    ),
    ("override: { frames: { exit: { yield: [pop-entry] } } }", "yield", "never runs in `exit`"),
    ("override: { state: { runtime: [inherit, supressed] } }", "supressed", "`suppressed`?"),
    ("override: { calls: [{ from: ion, to: ion, when: odd }, inherit] }", "odd", "no call says"),
    ("pac: true", "true", "does not run on aarch64"),
];

#[test]
fn what_has_no_effect_gets_one_warning_at_its_place() {
    let sandbox = with_base();
    assert_eq!(sandbox.run("stepwind check base.yaml --strict").exits(0).err, "");
    for (line, word, message) in IDLE {
        sandbox.write("slip.yaml", format!("extends: base.yaml\n{line}"));
        let outcome = sandbox.run("stepwind check slip.yaml --format json").exits(0);
        let place = format!("slip.yaml:2:{}\n", line.find(word).unwrap() + 1);
        let printed = &outcome.err;
        assert!(printed.contains(message) && printed.contains(&place), "{line}\n{printed}");
        let report: Value = serde_json::from_str(&outcome.out).unwrap();
        assert_eq!(report["warnings"].as_array().map(Vec::len), Some(1), "{line}\n{printed}");
        sandbox.run("stepwind check slip.yaml --strict").refuses(message);
    }
}

#[test]
fn the_page_of_a_strict_run_has_its_warnings() {
    let sandbox = with_base();
    sandbox.run("stepwind check base.yaml --skip absent --strict --html page").exits(2);
    let page = fs::read_to_string(sandbox.path("page")).unwrap();
    assert!(page.contains("matches no function") && page.contains("which --strict refuses"));
}

#[test]
fn a_scenarios_bound_holds_against_a_longer_known_fault() {
    let sandbox = Sandbox::new();
    for (most, status) in [(5, 0), (4, 1)] {
        let faults = format!("[known, {{ verdict: truncated, in: prologue, at-most: {most} }}]");
        sandbox.write("bound.yaml", base().replace("known", &faults));
        sandbox.run("stepwind check bound.yaml").exits(status);
    }
}

#[test]
fn a_script_unwinder_with_no_script_to_find_gets_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("plain.yaml", base().replace("kind: baseline, ", ""));
    sandbox.run("stepwind check plain.yaml --strict").refuses("`jit` has nothing to find");
}

#[test]
fn a_flag_that_has_no_effect_gets_a_warning() {
    let sandbox = with_base();
    for (flags, message) in [
        ("--skip absent", "`--skip absent` matches no function or kind"),
        ("--skip calee", "did you mean `callee`?"),
        ("--arch x86_64 --arch aarch64", "no input is for aarch64"),
        ("--env A=1", "no input is a program that is run"),
    ] {
        let line = format!("stepwind check . {flags}");
        assert!(sandbox.run(&line).exits(0).err.contains(message), "{flags}");
        sandbox.run(&format!("{line} --strict")).refuses(message);
    }
}

#[test]
fn choosing_a_target_adds_no_warning() {
    Sandbox::with_faults().run("stepwind check late.yaml --arch aarch64 --strict").exits(0);
}

#[test]
fn each_built_in_engine_has_no_warning_as_a_users_file() {
    for engine in stepwind_scenarios::files::Shelf::Engines.files() {
        let sandbox = Sandbox::with_faults();
        sandbox.write("mine.yaml", engine.text().unwrap().as_bytes());
        sandbox.run("stepwind check late.yaml --arch aarch64 --engine mine.yaml --strict").exits(0);
    }
}

#[test]
fn no_file_of_a_folder_is_passed_over_in_silence() {
    for (name, text, cause) in [
        ("b.yaml", &*base().replace("functions", "frames"), "`frames` is an engine's key"),
        ("b.yam", &base(), "must end in `.yaml` or `.yml`"),
        ("b.yaml", "extends: ideal\nframes: {}", "no scenario's `engine` names it"),
    ] {
        let sandbox = with_base();
        sandbox.write(name, text);
        sandbox.run("stepwind check . --strict").refuses(name).refuses(cause);
    }
}

#[test]
fn a_linked_folder_is_run_once() {
    let sandbox = Sandbox::new();
    sandbox.write("top/base.yaml", base());
    sandbox.write("elsewhere/late.yaml", LATE);
    symlink("../elsewhere", sandbox.path("top/linked")).unwrap();
    symlink("../top", sandbox.path("elsewhere/back")).unwrap();
    let outcome = sandbox.run("stepwind check top --arch x86_64 --format json").exits(1);
    assert_eq!(outcome.fields(&["name", "as_expected"]), ["base true", "late false"]);
}

#[test]
fn namesakes_are_told_apart_in_every_format() {
    let sandbox = Sandbox::new();
    sandbox.write("all/one/late.yaml", LATE);
    sandbox.write("all/two/late.yaml", LATE);
    for format in ["text", "json", "junit", "table"] {
        let outcome = sandbox.run(&format!("stepwind check all --format {format} --html page"));
        outcome.exits(1).prints("one/late").prints("two/late");
    }
    let page = fs::read_to_string(sandbox.path("page")).unwrap();
    assert!(page.contains("one/late") && page.contains("two/late"));
}

#[test]
fn a_scenario_that_hides_a_folder_says_so() {
    let sandbox = Sandbox::new();
    let one = sandbox.run("stepwind check rectifier --format json").exits(0);
    assert!(one.err.contains("type `rectifier/`"), "{}", one.err);
    let folder = sandbox.run("stepwind check rectifier/ --format json").exits(0);
    assert!(folder.runs().len() > one.runs().len());
}

#[test]
fn an_error_names_its_cause_once() {
    let sandbox = with_base();
    sandbox.write("pasted.yaml", base().replace("arch: ", "arch:\u{a0}"));
    sandbox.write("as.yaml", base().replace("call: callee", "call: { function: callee, as: odd }"));
    sandbox.write("control.yaml", "functions:\n  main:\n    asm: |\n      nop\n      ret # \u{10}");
    sandbox.write("libm.a", "!<arch>\n");
    let hook = "frames: { exit: { enter: [set: { exit-frame: tagged-frame }] } }";
    sandbox.write("tagged.yaml", format!("extends: spidermonkey-frame-pointers\n{hook}"));
    for (arguments, cause) in [
        ("pasted.yaml", "no-break space"),
        ("as.yaml", "unknown kind of call `odd`: expected `accessor`\n"),
        ("control.yaml", "control.yaml:5:13"),
        ("libm.a", "cannot load a static library"),
        ("bailout-from-unrecorded-code --engine tagged.yaml", "passes over a tagged one"),
    ] {
        let outcome = sandbox.run(&format!("stepwind check {arguments}")).refuses(cause);
        assert_eq!(outcome.err.matches(cause).count(), 1, "{}", outcome.err);
    }
}

#[test]
fn assembly_is_taken_as_compilers_spell_it() {
    let sandbox = Sandbox::new();
    let check = |body: &str| {
        let lines = format!(
            ".text\n.p2align 4, 0x90\n.LFB0:\n.cfi_startproc\npush rbp\n.cfi_def_cfa_offset 16\n\
             .cfi_offset 6, -16\nmov rbp, rsp\n{body}\npop rbp\n.cfi_def_cfa 7, 8\n.cfi_restore 6\nret\n.cfi_endproc"
        );
        let functions = format!("{{ main: {{ asm: {lines:?} }}, f: {{ body: [work: 1] }} }}");
        sandbox.write("s.yaml", format!("arch: x86_64\nfunctions: {functions}"));
        sandbox.run("stepwind check s.yaml --strict")
    };
    check("mov DWORD PTR -24[rbp], edi\nlea rcx, 3[rdi]\ncall f@PLT").exits(0);
    check(".att_syntax\nmovl %edi, -24(%rbp)\ncallq f@PLT\n.intel_syntax noprefix").exits(0);
    check("call f ; the helper").refuses("does not start a comment");
}
