//! A folder imports only from the lines below its own.

#[path = "../../../emu/tests/layers/rule.rs"]
mod rule;

#[test]
fn no_folder_imports_from_above_itself() {
    let lines: &[&[&str]] = &[
        &["bookkeeping", "inspect", "json_schema", "mutants", "random"],
        &["suite"],
        &["export"],
        &["codegen", "recipe", "evaluate"],
        &["assembler"],
        &["schema"],
        &["engine"],
        &["files", "registry"],
        // An error has a place in a file, and reading a file gives errors.
        &["error"],
        &["yaml"],
        &["limits", "Error"],
    ];
    assert_eq!(rule::Layers { root: "crate", lines }.faults("src"), [""; 0]);
}

#[test]
fn code_is_planned_then_emitted_then_linked() {
    let lines: &[&[&str]] = &[&["link"], &["emit"], &["plan"], &["masm", "names"]];
    assert_eq!(rule::Layers { root: "codegen", lines }.faults("src/codegen"), [""; 0]);
}
