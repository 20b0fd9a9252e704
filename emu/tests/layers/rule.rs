//! The rule that a folder imports only from the lines below its own. `scenarios` tests it too.

use std::{fs, path::Path};

pub struct Layers {
    /// What paths call the module that holds the folders.
    pub root: &'static str,
    /// From the top down. The folders of one line do not import from each other.
    pub lines: &'static [&'static [&'static str]],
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

impl Layers {
    fn line_of(&self, folder: &str) -> Option<usize> {
        self.lines.iter().position(|line| line.contains(&folder))
    }

    /// What a file of `folder`, `depth` modules from the root, takes from that root and may not.
    /// A re-export of the root hides its folder, so none is allowed unless it has a line.
    pub fn forbidden(&self, folder: &str, depth: usize, source: &str) -> Vec<String> {
        let own = self.line_of(folder).unwrap_or_else(|| panic!("`{folder}` is on no line"));
        let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
        let code = code.collect::<Vec<_>>().join("\n");
        let starts_path = |at: usize| !code[..at].ends_with(char::is_alphanumeric);
        let after = |prefix: &str| -> Vec<_> {
            code.match_indices(prefix)
                .filter(|(at, _)| starts_path(*at))
                .flat_map(|(at, _)| first_names(&code[at + prefix.len()..]))
                .collect()
        };
        let names = [after(&format!("{}::", self.root)), after(&"super::".repeat(depth))].concat();
        let is_allowed =
            |name: &&str| *name == folder || self.line_of(name).is_some_and(|line| line > own);
        names.into_iter().filter(|name| !is_allowed(name)).map(String::from).collect()
    }

    /// Each import from above, in the root's `folder` of this package. Unit tests are exempt.
    pub fn faults(&self, folder: &str) -> Vec<String> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        let (mut pending, mut faults) = (vec![root.clone()], Vec::new());
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            } else if path.extension().is_some_and(|ending| ending == "rs") {
                let module = path.strip_prefix(&root).unwrap().with_extension("");
                let names = module.iter().map(|name| name.to_str().unwrap());
                let names: Vec<_> = names.filter(|name| !["lib", "mod"].contains(name)).collect();
                if let Some(first) = names.first().filter(|_| !names.contains(&"tests")) {
                    let found =
                        self.forbidden(first, names.len(), &fs::read_to_string(&path).unwrap());
                    faults.extend(
                        found.iter().map(|it| format!("{} imports `{it}`", path.display())),
                    );
                }
            }
        }
        faults
    }
}
