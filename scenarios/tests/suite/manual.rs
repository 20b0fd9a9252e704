//! The examples of the manual run as written.

use stepwind_scenarios::suite::Selection;

use crate::folder::Folder;

#[test]
fn each_example_that_is_a_whole_file_is_as_expected() {
    let pages =
        [include_str!("../../../docs/scenarios.md"), include_str!("../../../docs/expectations.md")];
    for page in pages {
        // A whole file starts with a comment that names it.
        let blocks = page.split("```yaml\n# ").skip(1).filter_map(|rest| rest.split("```").next());
        let files: Vec<_> = blocks.filter_map(|block| block.split_once('\n')).collect();
        assert!(!files.is_empty());
        Folder::with(&files).suite("", Selection::default()).assert_as_expected();
    }
}
