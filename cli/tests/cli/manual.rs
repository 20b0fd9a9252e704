//! `docs/cli.md` stays true.

use crate::Sandbox;

const MANUAL: &str = include_str!("../../../docs/cli.md");

#[test]
fn each_transcript_is_what_its_command_prints() {
    let sandbox = Sandbox::with_faults();
    let blocks: Vec<_> = MANUAL.split("```console\n$ ").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let (command, shown) = block.split("```").next().unwrap().split_once('\n').unwrap();
        let printed = sandbox.run(command).out;
        assert!(words(&printed).eq(words(shown)), "`{command}` now prints:\n{printed}");
    }
}

/// Where the stack and the root are mapped is no promise of the manual's.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().filter(|word| !word.starts_with("0x7ff"))
}

#[test]
fn every_flag_of_these_commands_is_described() {
    for command in ["check", "explain", "show", "new"] {
        let help = Sandbox::new().run(&format!("stepwind {command} --help")).exits(0).out;
        let words = help.split(|character: char| !character.is_alphanumeric() && character != '-');
        for flag in words.filter(|word| word.starts_with("--") && *word != "--help") {
            assert!(MANUAL.contains(flag), "{command} {flag}");
        }
    }
}
