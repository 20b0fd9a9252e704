//! A folder of `src/` imports only from the lines below its own.

use std::{fs, path::Path};

/// From the top down. The folders of one line do not import from each other.
const LINES: &[&[&str]] = &[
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
];

fn line_of(folder: &str) -> Option<usize> {
    LINES.iter().position(|line| line.contains(&folder))
}

/// The first name of each path in the `use` tree that `text` starts with.
fn first_names(text: &str) -> Vec<&str> {
    fn name(text: &str) -> &str {
        text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    }
    if !text.starts_with('{') {
        return vec![name(text)];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (index, character) in text.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (0, _) => break,
            (1, '{' | ',') => names.push(name(&text[index + 1..])),
            _ => {}
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// What a file of `folder`, `depth` modules from the crate's root, takes from that root and may not.
/// A re-export of the root hides its folder, so none is allowed.
fn forbidden(folder: &str, depth: usize, source: &str) -> Vec<String> {
    let own = line_of(folder).unwrap_or_else(|| panic!("`{folder}` is on no line"));
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    let code = code.collect::<Vec<_>>().join("\n");
    let starts_path = |at: usize| !code[..at].ends_with(char::is_alphanumeric);
    let after = |prefix: &str| -> Vec<_> {
        code.match_indices(prefix)
            .filter(|(at, _)| starts_path(*at))
            .flat_map(|(at, _)| first_names(&code[at + prefix.len()..]))
            .collect()
    };
    let names = [after("crate::"), after(&"super::".repeat(depth))].concat().into_iter();
    let is_allowed = |name: &&str| *name == folder || line_of(name).is_some_and(|line| line > own);
    names.filter(|name| !is_allowed(name)).map(String::from).collect()
}

fn visit(folder: &str, path: &Path, depth: usize, faults: &mut Vec<String>) {
    for path in fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            visit(folder, &path, depth + 1, faults);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let depth = depth + usize::from(!path.ends_with("mod.rs"));
            let names = forbidden(folder, depth, &fs::read_to_string(&path).unwrap());
            faults.extend(names.iter().map(|name| format!("{} imports `{name}`", path.display())));
        }
    }
}

#[test]
fn no_folder_imports_from_above_itself() {
    let mut faults = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let (name, path) = entry.map(|entry| (entry.file_name(), entry.path())).unwrap();
        if name != "lib.rs" {
            visit(name.to_str().unwrap(), &path, 1, &mut faults);
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn each_way_of_importing_from_above_is_seen() {
    let source = "use crate::{\n    code::{Code, judge},\n    judge::Judge,\n    load,\n    Stop,\n};\n\
                  fn f() { crate::render::json(); super::super::session::check(); }";
    assert_eq!(forbidden("linux", 2, source), ["judge", "load", "Stop", "render", "session"]);
}
