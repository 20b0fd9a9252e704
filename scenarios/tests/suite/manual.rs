//! The examples of the scenario reference run as written.

use stepwind_scenarios::suite::Selection;

use crate::folder::Folder;

#[test]
fn each_example_that_is_a_whole_file_is_as_expected() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/scenarios.md");
    let page = std::fs::read_to_string(page).unwrap();
    // A whole file starts with a comment that names it.
    let blocks = page.split("```yaml\n# ").skip(1).filter_map(|rest| rest.split("```").next());
    let files: Vec<_> = blocks.filter_map(|block| block.split_once('\n')).collect();
    assert!(files.len() >= 3);
    Folder::with(&files).suite("", Selection::default()).assert_as_expected();
}
