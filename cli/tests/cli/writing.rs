//! The commands that help to write a scenario.

use stepwind_scenarios::{BUILT_IN_UNWINDERS, files::Shelf};

use crate::Sandbox;

#[test]
fn a_new_scenario_passes_and_fails_as_its_comments_say() {
    let sandbox = Sandbox::new();
    sandbox.run("stepwind new first").exits(0).prints("stepwind check first.yaml");
    sandbox.run("stepwind check first.yaml").exits(0).prints("6 runs");
    let text = sandbox.run("stepwind new").exits(0).out;
    sandbox.write("first.yaml", text.replace("frame-pointer: known", "frame-pointer: exact"));
    sandbox.run("stepwind check first.yaml").exits(1);
}

#[test]
fn the_list_names_everything_that_is_built_in() {
    let files = [Shelf::Library.files(), Shelf::Engines.files()].concat();
    let names = files
        .iter()
        .map(|file| file.name())
        .chain(BUILT_IN_UNWINDERS.iter().map(|unwinder| unwinder.0));
    let list = Sandbox::new().run("stepwind list").exits(0);
    names.fold(list, |list, name| list.prints(&format!("\n {name} ")));
    assert!(!Sandbox::new().run("stepwind list engines").exits(0).out.contains("Unwinders"));
}

#[test]
fn a_copy_of_a_built_in_scenario_runs_as_the_original_does() {
    let (sandbox, name) = (Sandbox::new(), Shelf::Library.files()[0].name());
    sandbox.run(&format!("stepwind new {name}.yaml --from {name}")).exits(0);
    let check = |path: &str| sandbox.run(&format!("stepwind check {path} --format json")).exits(0);
    assert_eq!(check(name).out, check(&format!("{name}.yaml")).out);
    let copy = std::fs::read_to_string(sandbox.path(&format!("{name}.yaml"))).unwrap();
    assert_eq!(sandbox.run(&format!("stepwind show {name} --source")).out, copy);
}

#[test]
fn a_copy_of_an_engine_can_be_shown_and_used() {
    let sandbox = Sandbox::with_faults();
    sandbox.run("stepwind new mine --from ideal").exits(0).prints("check --engine mine.yaml");
    sandbox.run("stepwind check late.yaml --arch aarch64 --engine mine.yaml").exits(0);
    let copy = sandbox.run("stepwind show mine.yaml").exits(0).prints("baseline frame");
    assert_eq!(copy.out, sandbox.run("stepwind show ideal").out);
}

#[test]
fn the_command_that_is_suggested_for_a_copy_of_an_engine_passes() {
    // A name that a scenario has too means the scenario.
    for engine in Shelf::Engines.files().iter().filter(|it| Shelf::Library.find(it.name()).is_err())
    {
        let sandbox = Sandbox::new();
        let new = sandbox.run(&format!("stepwind new e.yaml --from {}", engine.name())).exits(0);
        let next = new.out.split_once("Next: ").unwrap().1.trim();
        assert!(next.starts_with("stepwind check --engine e.yaml "), "{next}");
        sandbox.run(next).exits(0);
    }
}

#[test]
fn show_prints_code_regions_marks_and_slots() {
    let sandbox = Sandbox::new();
    sandbox.run("stepwind new first").exits(0);
    let all = sandbox.run("stepwind show first.yaml").exits(0).prints("\nsin: ");
    all.prints("+0 push rbp prologue")
        .prints(".mark_push_script inner, ion")
        .prints(
            "CFA+0 rbp+16 | descriptor | pushed by the caller\n CFA-8 rbp+8 | return-address |\n",
        )
        .prints("CFA-16 rbp+0 | saved-fp | <- rbp");
    let one = sandbox.run("stepwind show first.yaml --arch aarch64 --function ion").exits(0);
    assert!(!one.prints("<- x29").out.contains("\nsin: "));
}

#[test]
fn there_is_a_schema_for_each_kind_of_file() {
    for (kind, key) in [("", "functions"), ("engine", "frames")] {
        let text = Sandbox::new().run(&format!("stepwind schema {kind}")).exits(0).out;
        let schema: serde_json::Value = serde_json::from_str(&text).unwrap();
        assert!(schema["properties"][key].is_object());
    }
}
