use std::{collections::BTreeMap, path::Path};

use serde::de::DeserializeOwned;
use serde_json::json;
use unwind_core::{Arch, Os};

use super::{Located, Node, Target, parse};
use crate::{
    Error,
    schema::{Body, Call, Function, Step},
};

const ARM: Target = Target { arch: Arch::Aarch64, os: Os::Linux };
const WINDOWS: Target = Target { arch: Arch::X86_64, os: Os::Windows };

type Keyed<T> = BTreeMap<String, T>;

fn merged<T: DeserializeOwned>(target: Target, files: &[&str]) -> Result<T, Error> {
    let mut tree = Node::default();
    for text in files {
        tree.merge(parse(Path::new("a.yaml"), false, text.as_bytes())?.specialise(target)?);
    }
    tree.read()
}

fn json(target: Target, files: &[&str]) -> serde_json::Value {
    merged(target, files).unwrap()
}

/// The message for a map of functions, and its place.
fn fault(text: &str) -> String {
    let error = merged::<Keyed<Function>>(ARM, &[text]).unwrap_err();
    format!("{:?} {}", error.origin(), error.message())
}

#[test]
fn steps_read_as_names_or_as_one_key_maps() {
    let text = "f: [work: 0x10, bailout, call: 7, { yield: }, inline: { function: g, args: 1 }]";
    let body = merged::<Keyed<Body>>(ARM, &[text]).unwrap().remove("f").unwrap();
    let inline = Step::Inline(Call { args: Some(1), ..Call::new("g") });
    let steps = [Step::Work(16), Step::Bailout, Step::Call(Call::new("7")), Step::Yield, inline];
    assert_eq!(body, steps.map(Located::from));
    assert_eq!(body[1].origin.position(), Some((1, 17)));
}

#[test]
fn an_error_quotes_its_line() {
    let error = merged::<Keyed<Function>>(ARM, &["# é\nf:\n  body: [wrok: 2]\n"]).unwrap_err();
    let quoted = "unknown step `wrok`: did you mean `work`?
 --> a.yaml:3:10
  |
3 |   body: [wrok: 2]
  |          ^^^^";
    assert_eq!(error.to_string(), quoted);
}

#[test]
fn each_mistake_is_named_at_its_place() {
    for (text, expected) in [
        ("f: { parms: 1 }", "1:6 unknown key `parms`: did you mean `params`?"),
        ("f: { parms: null }", "1:6 unknown key `parms`"),
        ("f: { parms: { x86_64: 1 } }", "1:6 unknown key `parms`"),
        ("f: {}\nf: {}", "2:1 the key `f` was already given on line 1"),
        ("f: { params: 256 }", "1:14 expected a number from 0 to 255, found `256`"),
        ("f: { params: 1.5 }", "1:14 expected a whole number, found `1.5`"),
        ("f: { tables: no }", "1:14 expected `true` or `false`, found `no`"),
        ("f: ion", "1:4 expected a map with keys such as `kind`"),
        ("f:", "1:1 expected a map with keys such as `kind`"),
        ("f: { body: [call] }", "1:13 `call` needs a value"),
        ("f: { body: [throw: 1] }", "1:20 `throw` takes no value"),
        ("f: { body: [{ call: g, args: 1 }] }", "1:24 `args` cannot share a map with `call`"),
        ("f: { body: [repeat: { body: [] }] }", "1:13 the key `times` is missing"),
        ("f: { body: [repeat: { times: { x64: 1 } }] }", "1:23 `times` has no value for aarch64"),
        ("f: { asm: { x86_64: a, arch64: b } }", "1:24 unknown architecture `arch64`: did you"),
        ("f: { asm: { x86_64: a, amd64: b } }", "1:24 `amd64` is another spelling"),
        ("f: !frame {}", "1:11 the tag `!frame` has no meaning"),
        ("f: {}\n---\ng: {}", "3:1 a file can hold only one document"),
        ("f: &f { body: *f }", "1:15 this alias is inside the value that it names"),
        ("[a]: b", "1:1 a key must be a name"),
        ("- a", "1:1 expected a map"),
        ("f: [a\n", "1:4 invalid YAML"),
        ("f: \0", "1:4 this is not text"),
    ] {
        let found = fault(text);
        assert!(found.starts_with(&format!("a.yaml:{expected}")), "{text}: {found}");
    }
}

#[test]
fn names_cannot_drive_the_terminal() {
    let error = merged::<Keyed<Function>>(ARM, &["f: { \"\\e[2J\": 1 }"]).unwrap_err();
    assert!(error.message().contains('\x1b') && !error.to_string().contains('\x1b'));
}

#[test]
fn a_line_of_a_block_has_a_place_of_its_own() {
    for line_end in ["\n", "\r\n"] {
        let text = "f: |  # é\n\n  push rbx\n\n    pop rbx\ng: ret\n".replace('\n', line_end);
        let strings: Keyed<Located<String>> = merged(ARM, &[&text]).unwrap();
        let line = strings["f"].lines().position(|line| line.contains("pop")).unwrap();
        assert_eq!(strings["f"].origin.line(line).position(), Some((5, 5)));
        assert_eq!(strings["g"].origin.line(0).position(), Some((6, 4)));
    }
}

#[test]
fn encodings_and_line_ends_read_alike() {
    let clean = "größe: |\n  a\n  b\n";
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}").encode_utf16().flat_map(to_bytes).collect()
    };
    for bytes in [
        clean.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{clean}").into_bytes(),
        format!("%YAML 1.2\n---\n{clean}...\n---\n").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        let tree = parse(Path::new("a.yaml"), false, &bytes).unwrap();
        assert_eq!(tree.read::<serde_json::Value>().unwrap(), json!({ "größe": "a\nb\n" }));
    }
    let latin1 = parse(Path::new("a.yaml"), false, b"a: 1\ngr\xf6sse: 2").unwrap_err();
    assert_eq!(latin1.origin().position(), Some((2, 3)));
}

#[test]
fn aliases_and_merge_keys_are_expanded() {
    let text = "a: &a { x: 1, y: 2 }\nb: { y: 3, <<: *a }\nc: [*a]";
    let a = json!({ "x": 1, "y": 2 });
    assert_eq!(json(ARM, &[text]), json!({ "a": a, "b": { "x": 1, "y": 3 }, "c": [a] }));
}

#[test]
fn an_alias_bomb_is_refused() {
    let level = |n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    let text = format!("a0: &a0 x\n{}", (1..30).map(level).collect::<String>());
    assert!(fault(&text).contains("over 500000 values"));
}

#[test]
fn deep_nesting_is_refused_even_through_aliases() {
    let nest = |depth, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    let through_alias = format!("a: &a {}\nb: {}", nest(100, "x"), nest(100, "*a"));
    for text in [format!("a: {}", nest(200, "x")), through_alias] {
        assert!(fault(&text).contains("nested more than 128 deep"));
    }
    let bottomless = fault(&format!("a: {}", "[".repeat(100_000)));
    assert!(bottomless.contains("nest") || bottomless.contains("limit"), "{bottomless}");
}

#[test]
fn maps_merge_null_deletes_and_lists_replace() {
    let parent = "a: { x: 1, y: 2 }\nb: [1, 2]\nc: [1, 2]\nd: 1\ne: 1";
    let child =
        "a: { y: null, z: 3 }\nb: [3]\nc: [0, inherit, 3]\nd: [inherit, 2]\ne:\nf: [inherit]";
    let result =
        json!({ "a": { "x": 1, "z": 3 }, "b": [3], "c": [0, 1, 2, 3], "d": [1, 2], "f": [] });
    assert_eq!(json(ARM, &[parent, child]), result);
}

#[test]
fn a_map_of_targets_picks_one_value() {
    let text = "a: { amd64: 1, ARM64: 2 }\nb: { windows: 1, default: { aarch64: 2 } }
c: { x86-64: 1 }\nd: [0, { x86_64: [1, 2] }, call: { linux: f }]\ne: { default: 1 }";
    let e = json!({ "default": 1 });
    assert_eq!(json(ARM, &[text]), json!({ "a": 2, "b": 2, "d": [0, { "call": "f" }], "e": e }));
    assert_eq!(json(WINDOWS, &[text]), json!({ "a": 1, "b": 1, "c": 1, "d": [0, 1, 2], "e": e }));
}

#[test]
fn a_change_for_one_target_leaves_the_others_as_inherited() {
    let files =
        ["a: 1\nb: 1\nc: { aarch64: [1] }", "a: { arm64: 2 }\nb: { arm64: ~ }\nc: [inherit, 2]"];
    assert_eq!(json(ARM, &files), json!({ "a": 2, "c": [1, 2] }));
    assert_eq!(json(WINDOWS, &files), json!({ "a": 1, "b": 1, "c": [2] }));
}

#[test]
fn functions_and_the_windows_unwinder_are_not_targets() {
    let text = "functions: { linux: 1, default: 2 }\nexpect: { windows: exact }";
    let kept =
        json!({ "functions": { "linux": 1, "default": 2 }, "expect": { "windows": "exact" } });
    assert_eq!(json(ARM, &[text]), kept);
    let by_system = "expect: { linux: { dwarf: exact }, windows: { windows: exact } }";
    assert_eq!(json(WINDOWS, &[by_system]), json!({ "expect": { "windows": "exact" } }));
}
