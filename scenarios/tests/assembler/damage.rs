//! Valid assembly with one character changed gives code or an error, and nothing worse.

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use unwind_core::{Arch, Os};

use crate::{
    samples::{self, edit},
    snippet::assemble,
};

fn damage() -> impl Strategy<Value = (Index, Option<char>, bool)> {
    let likely = proptest::sample::select(samples::CHARACTERS.chars().collect::<Vec<_>>());
    (
        any::<Index>(),
        proptest::option::of(prop_oneof![9 => likely, 1 => any::<char>()]),
        any::<bool>(),
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_instruction_never_vanishes(
        arch in proptest::sample::select(&Arch::ALL[..]),
        line: Index,
        (position, character, replace) in damage(),
    ) {
        let line = *line.get(&samples::instructions(arch));
        let damaged = edit(line, position.index(line.len()), character, replace);
        // These turn the instruction into a comment or a label.
        prop_assume!(!damaged.starts_with('#') && character != Some(':'));
        if let Ok(unit) = assemble(arch, Os::Linux, &format!("a: .long 0\n{damaged}")) {
            prop_assert!(unit.code.len() > 4, "`{damaged}` gave no bytes");
        }
    }

    #[test]
    fn a_damaged_function_gives_code_or_an_error(
        function in proptest::sample::select(samples::functions()),
        (position, character, replace) in damage(),
    ) {
        let damaged = edit(function.source, position.index(function.source.len()), character, replace);
        match assemble(function.arch, function.os, &damaged) {
            Ok(unit) => prop_assert!(unit.module.is_some() && !unit.code.is_empty()),
            Err(error) => prop_assert!(!error.message().is_empty()),
        }
    }
}
