//! `stepwind fuzz` finds the bug in each `tests/engines/*-broken.yaml` with no scenario to guide it.

use std::{fs, path::Path};

use crate::Sandbox;

const MOST_FUNCTIONS: usize = 5;

#[test]
fn fuzzing_finds_each_broken_setting_and_shrinks_it_to_a_few_functions() {
    let sandbox = Sandbox::new();
    let mut broken = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/engines")).unwrap()
    {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        let text = fs::read_to_string(entry.path()).unwrap();
        sandbox.write(&name, &text);
        if name.ends_with("-broken.yaml") {
            broken.push((name, text));
        }
    }
    assert!(!broken.is_empty());

    for (engine, text) in broken {
        let after = |start| text.lines().find_map(|line| line.strip_prefix(start)).unwrap();
        let (flags, sound_engine) = (after("# Fuzz with: "), after("extends: "));
        let out = format!("found-by-{}", engine.trim_end_matches(".yaml"));
        let fuzz = format!("stepwind fuzz --engine {engine} {flags} --cases 1000 --out {out}");
        sandbox.run(&fuzz).exits(1);

        let saved = fs::read_dir(sandbox.path(&out)).unwrap().next().unwrap().unwrap();
        let chain = fs::read_to_string(saved.path()).unwrap();
        assert!((1..=MOST_FUNCTIONS).contains(&functions_in(&chain)), "{engine}:\n{chain}");

        // The chain fails because of the setting, and not for some other fault of the engine.
        sandbox.run(&format!("stepwind check {out}")).exits(1);
        sandbox.run(&format!("stepwind check {out} --engine {sound_engine}")).exits(0);
    }
}

fn functions_in(scenario: &str) -> usize {
    let lines = scenario.lines().skip_while(|line| *line != "functions:").skip(1);
    lines.map_while(|line| line.strip_prefix("  ")).filter(|line| !line.starts_with(' ')).count()
}
