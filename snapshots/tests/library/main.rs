//! The built-in library, through the entry that any other crate would use.

mod locality;

use std::process::ExitCode;

use stepwind_snapshots::Trial;

fn main() -> ExitCode {
    stepwind_snapshots::tests!("../scenarios/library")
        .snapshots("library")
        .test(Trial::test("an_added_instruction_changes_no_snapshot", locality::added_instruction))
        .test(Trial::test("swapped_slots_change_the_layouts_alone", locality::swapped_slots))
        .run()
}
