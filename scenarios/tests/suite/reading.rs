//! What files mean together.

use stepwind_scenarios::{
    files::Shelf,
    schema::Scenario,
    suite::{Compiled, Selection},
};

use crate::folder::{Folder, GOOD, assert_holds};

fn scenarios(folder: &Folder, name: &str) -> Vec<Scenario> {
    let suite = folder.suite(name, Selection::default());
    suite.cases().iter().map(|case| case.scenario().unwrap()).collect()
}

fn compiled(folder: &Folder, name: &str) -> Compiled {
    folder.suite(name, Selection::default()).cases()[0].compile().unwrap()
}

#[test]
fn paths_are_relative_to_the_file_that_holds_them() {
    let folder = Folder::with(&[
        ("base/mine.yaml", "extends: ideal\ndescription: mine"),
        ("base/parent.yaml", &format!("engine: mine.yaml\n{GOOD}")),
        ("cases/child.yml", "extends: ../base/parent.yaml"),
    ]);
    assert_eq!(compiled(&folder, "cases/child.yml").engine.description, "mine");
}

#[test]
fn assembly_and_steps_replace_each_other_target_by_target() {
    let folder = Folder::with(&[
        ("steps.yaml", GOOD),
        ("asm.yaml", "extends: steps.yaml\nfunctions: { main: { asm: { x86_64: ret } } }"),
        ("again.yaml", "extends: asm.yaml\nfunctions: { main: { body: [work: 1, work: 2] } }"),
    ]);
    let code = |name| {
        let main =
            |s: &Scenario| (s.functions["main"].asm.is_some(), s.functions["main"].body.len());
        scenarios(&folder, name).iter().map(main).collect::<Vec<_>>()
    };
    assert_eq!(code("asm.yaml"), [(true, 0), (false, 1)]);
    assert_eq!(code("again.yaml"), [(false, 2), (false, 2)]);
}

#[test]
fn a_function_with_no_code_for_a_target_does_not_run_as_an_empty_one() {
    let folder = Folder::with(&[("a.yaml", "functions:\n  main: { asm: { aarch64: ret } }")]);
    assert_holds(&folder.error("a.yaml"), &["`main` has no assembly for x86_64", "a.yaml:2:11"]);
}

#[test]
fn a_childs_expectation_replaces_its_parents_for_that_unwinder_alone() {
    let expect = "expect: { dwarf: [verdict: wrong], jit: known, gecko: known }";
    let folder = Folder::with(&[
        ("broken.yaml", &format!("{GOOD}{expect}")),
        ("fixed.yaml", "extends: broken.yaml\nexpect: { dwarf: exact, gecko: null }"),
    ]);
    let fixed = &scenarios(&folder, "fixed.yaml")[0].expect;
    let summary: Vec<_> =
        fixed.iter().map(|(k, e)| (&***k, e.faults.len(), e.allows_known)).collect();
    assert_eq!(summary, [("dwarf", 0, false), ("jit", 0, true)]);
}

#[test]
fn each_files_override_is_laid_over_the_engine_in_turn() {
    let add = |field| format!("override: {{ state: {{ runtime: [inherit, {field}] }} }}");
    let folder = Folder::with(&[
        ("plain.yaml", GOOD),
        ("one.yaml", &format!("extends: plain.yaml\n{}", add("one"))),
        ("two.yaml", &format!("extends: one.yaml\n{}", add("two"))),
        ("none.yaml", "extends: two.yaml\noverride: null"),
    ]);
    let fields = |name| compiled(&folder, name).engine.state.runtime.value;
    let plain = fields("plain.yaml");
    assert_eq!(fields("two.yaml"), [plain.clone(), vec!["one".into(), "two".into()]].concat());
    assert_eq!(fields("none.yaml"), plain);
}

#[test]
fn each_mistake_in_a_scenario_is_named_at_its_place() {
    for (extra, message, place) in [
        ("expects: {}", "unknown key `expects`: did you mean `expect`?", "2:1"),
        ("entry: mian", "unknown function `mian`: did you mean `main`?", "2:8"),
        ("arch: [x86_64, riscv]", "unknown architecture `riscv`", "2:16"),
        ("arch: []", "no target to run on", "2:1"),
        ("engine: idael", "did you mean `ideal`?", "2:9"),
        ("engine: gone.yaml", "cannot read `gone.yaml`", "2:9"),
        ("extends: a.yaml", "`extends` goes in a circle: a.yaml -> a.yaml", "2:10"),
        ("args: [1]", "arguments are for a binary", "2:1"),
        ("skip: [mian]", "did you mean `main`?", "2:8"),
        ("override: { frmes: {} }", "did you mean `frames`?", "2:13"),
        ("expect: { dwraf: exact }", "unknown unwinder `dwraf`: did you mean `dwarf`?", "2:11"),
        ("expect: { dwarf: exatc }", "did you mean `exact`?", "2:18"),
        ("expect: { dwarf: }", "found nothing", "2:11"),
        ("expect: { dwarf: [{ verdict: wrong, in: prolog }] }", "mean `prologue`?", "2:41"),
        ("unwinders: { g: { use: gecko, nativ: dwarf } }", "did you mean `native`?", "2:31"),
        ("unwinders: { g: { use: gecko, native: jit } }", "does not walk native frames", "2:39"),
        ("unwinders: { g: { use: dwarf, native: jit } }", "unknown `dwarf` setting", "2:31"),
        ("unwinders: { g: { native: dwarf } }", "it needs `use:`", "2:14"),
        ("unwinders: { g: { use: h }, h: { use: g } }", "circle: g -> h -> g", "2:39"),
        ("unwinders: { g: gecko }", "expected a map", "2:17"),
    ] {
        let folder = Folder::with(&[("a.yaml", &format!("{GOOD}{extra}"))]);
        assert_holds(&folder.error("a.yaml"), &[message, &format!("a.yaml:{place}\n")]);
    }
}

#[test]
fn a_mistake_in_an_inherited_value_is_shown_in_the_file_that_made_it() {
    let folder = Folder::with(&[
        ("parent.yaml", "functions:\n  main: { body: [call: gone] }\n  gone: {}"),
        ("child.yaml", "extends: parent.yaml\nfunctions: { gone: null }"),
    ]);
    assert_holds(&folder.error("child.yaml"), &["unknown function `gone`", "parent.yaml:2:18"]);
}

#[test]
fn limits_on_files_are_enforced() {
    let link = |n| (format!("{n}.yaml"), format!("extends: {}.yaml", n + 1));
    let mut files: Vec<_> = (0..40).map(link).collect();
    files.push(("huge.yaml".into(), format!("{GOOD}#{}", " ".repeat(5 << 20))));
    let uses: String = (0..40).map(|n| format!("  u{n}: {{ use: u{} }}\n", n + 1)).collect();
    files.push(("uses.yaml".into(), format!("{GOOD}unwinders:\n{uses}")));
    files.push(("name.yaml".into(), format!("{GOOD}entry: {}", "x".repeat(1 << 20))));
    let folder = Folder::with(&files.iter().map(|(n, t)| (&**n, &**t)).collect::<Vec<_>>());
    assert_holds(&folder.error("0.yaml"), &["over 32 files extend one another"]);
    assert_holds(&folder.error("uses.yaml"), &["over 32 unwinders `use` one another"]);
    assert!(folder.error("name.yaml").len() < 3000);
    assert_holds(&folder.error("huge.yaml"), &["larger than the limit of 4 MiB"]);
}

#[test]
fn every_built_in_scenario_has_its_own_name_and_means_the_same_when_copied_out() {
    let files = Shelf::Library.files();
    assert!(!files.is_empty());
    for file in files {
        assert_eq!(Shelf::Library.find(file.name()).unwrap().path(), file.path());
        let folder = Folder::with(&[
            ("copy.yaml", &file.text().unwrap()),
            ("child.yaml", &format!("extends: {}", file.name())),
        ]);
        let functions = |name| scenarios(&folder, name).into_iter().map(|s| s.functions);
        assert!(functions("copy.yaml").eq(functions("child.yaml")), "{}", file.name());
    }
}
