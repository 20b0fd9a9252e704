//! A folder of `src/` imports only from the lines below its own.

mod rule;

const LAYERS: rule::Layers = rule::Layers {
    root: "crate",
    lines: &[
        &["render"],
        &["inspect"],
        &["page"],
        &["session"],
        &["judge"],
        &["oracle"],
        &["linux", "load"],
        &["code"],
        &["tracee"],
        &["model", "output"],
    ],
};

#[test]
fn no_folder_imports_from_above_itself() {
    assert_eq!(LAYERS.faults("src"), [""; 0]);
}

#[test]
fn each_way_of_importing_from_above_is_seen() {
    let source = "use crate::{\n    code::{Code, judge},\n    judge::Judge,\n    load,\n    Stop,\n};\n\
                  fn f() { crate::render::json(); super::super::session::check(); }";
    assert_eq!(
        LAYERS.forbidden("linux", 2, source),
        ["judge", "load", "Stop", "render", "session"]
    );
}
