//! A whole scenario file, as one target sees it.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use stepwind_emu::{Expectation, Sampler};
use unwind_core::{Arch, Os};

use super::{Chain, Function, owner_of};
use crate::{
    Error,
    files::{Document, Shelf},
    yaml::{Located, Node, Origin, Target, Value},
};

/// The function that a run calls unless it is told otherwise.
const DEFAULT_ENTRY: &str = "main";

/// A program, the unwinders to run on it, and what each must do.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Scenario {
    /// What it shows.
    pub description: String,
    /// The scenario that it starts from: a built-in one's name, or a path relative to this file.
    pub extends: Option<String>,
    /// The architectures that it runs on. The default is both.
    #[schemars(schema_with = "archs")]
    pub arch: Option<Located<Vec<Arch>>>,
    /// The systems that it runs on. The default is `linux`.
    #[schemars(schema_with = "systems")]
    pub os: Option<Located<Vec<Os>>>,
    /// A built-in engine's name, or a path relative to this file.
    pub engine: Option<Located<String>>,
    /// Changes to the engine, from each file that has some.
    #[schemars(with = "crate::engine::Engine")]
    pub r#override: Vec<Node>,
    /// Whether return addresses are signed on aarch64.
    pub pac: bool,
    /// The version of the SFrame tables that its code gets on Linux. By default it gets version 3
    /// if an unwinder reads them.
    #[schemars(schema_with = "sframe_versions")]
    pub sframe: Option<Located<String>>,
    /// The function that the run calls. The default is `main`.
    pub entry: Option<Located<String>>,
    /// The functions, by name.
    pub functions: IndexMap<String, Located<Function>>,
    /// An executable or a library to run in place of `functions`, relative to this file.
    pub binary: Option<Located<String>>,
    /// The integer arguments of a binary's entry.
    pub args: Located<Vec<u64>>,
    /// A Linux program and its arguments, to run in place of `functions`. It starts in this file's
    /// folder.
    pub run: Option<Located<Vec<String>>>,
    /// That program's `/`, relative to this file. The default is the host's.
    pub root: Option<Located<String>>,
    /// Its whole environment, as a list of `NAME=VALUE`.
    pub env: Located<Vec<String>>,
    /// A file for its standard input, relative to this file.
    pub stdin: Option<Located<String>>,
    /// A file in which to save its standard output, relative to this file.
    pub stdout: Option<Located<String>>,
    /// The status with which it must exit. The default is 0.
    pub expect_exit: Option<Located<u8>>,
    /// Judge it only while a call of this function is live. The default is `main`.
    pub from: Option<Located<String>>,
    /// Judge only the stops in these functions, kinds or modules.
    pub only: Vec<Located<String>>,
    /// Do not judge the stops in these functions, kinds or modules.
    pub skip: Vec<Located<String>>,
    /// What memory is worth at a stop. The default is `signal`.
    pub sampler: Vec<Sampler>,
    /// Whether recovered stack pointers and callee-saved registers are judged too.
    pub registers: bool,
    /// Whether an answer must go on from a stack that was switched to, through those that it came from.
    pub whole_stacks: bool,
    /// Signals that arrive as it runs.
    pub signals: Vec<Located<Signal>>,
    /// The unwinders that must recover every callee-saved register of each native frame.
    pub all_registers: Vec<Located<String>>,
    /// Unwinders with settings, by name.
    #[schemars(schema_with = "crate::registry::schema")]
    pub unwinders: IndexMap<String, Node>,
    /// The unwinders to run, and what each must do.
    #[schemars(with = "IndexMap<String, Expectation>")]
    pub expect: IndexMap<Located<String>, Located<Expectation>>,
    /// The top of its file.
    #[serde(skip)]
    pub origin: Origin,
}

/// A signal that arrives when control first reaches a place, before the instruction there runs.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Signal {
    /// A label or a region, or else `FUNCTION` or `FUNCTION+BYTES`.
    pub at: Located<String>,
    /// The function that takes it.
    pub handler: Located<String>,
    /// Whether the handler runs on a signal stack, as with `SA_ONSTACK`.
    #[serde(default)]
    pub own_stack: bool,
}

impl Scenario {
    /// The engine of a scenario that names none.
    pub const DEFAULT_ENGINE: &str = include_str!("../../engines/default").trim_ascii();

    /// Reads `document` for `target`.
    pub fn read(document: &Document, target: Target) -> Result<Self, Error> {
        let (mut tree, mut overrides) = (Node::default(), Vec::new());
        for layer in document.layers(target) {
            let mut layer = layer?;
            // An override is kept apart, since its `null` and `inherit` speak of the engine.
            match layer.remove("override") {
                Some(change) if change.deletes() => overrides.clear(),
                change => overrides.extend(change.filter(Node::is_given)),
            }
            drop_replaced_code(&mut tree, &mut layer);
            tree.merge(layer);
        }
        let read = tree.read().map_err(|error| misplaced_key(&tree, &error).unwrap_or(error))?;
        let scenario = Self { r#override: overrides, origin: tree.origin.clone(), ..read };
        check_code_exists(&tree)?;
        Ok(scenario)
    }

    /// An engine's tree with its `override`, and that engine's `unwinders` with its own.
    pub(crate) fn change(&self, engine: &Node) -> (Node, Node) {
        let mut engine = engine.clone();
        self.r#override.iter().for_each(|change| engine.merge(change.clone()));
        let instances = self.instances(&engine);
        (engine, instances)
    }

    /// An engine's `unwinders`, with its own.
    pub(crate) fn instances(&self, engine: &Node) -> Node {
        let mut instances = engine.get("unwinders").cloned().unwrap_or_default();
        instances.merge(Node::map(self.unwinders.clone()));
        instances
    }

    /// Whether its code comes from files, and not from `functions`.
    pub(crate) fn is_binary(&self) -> bool {
        self.binary.is_some() || self.run.is_some()
    }

    /// Its functions, once the names and counts in them are known to be sound.
    pub fn chain(&self, name: &str, Target { arch, os }: Target) -> Result<Chain, Error> {
        if self.functions.is_empty() {
            return Err(Error::at(
                &self.origin,
                "a scenario needs `functions` or a `binary`, or else `run`",
            ));
        }
        if !self.args.is_empty() {
            let message = "arguments are for a binary: an entry function is passed 1, 2, 3...";
            return Err(Error::at(&self.args.origin, message));
        }
        let default = || Located { value: DEFAULT_ENTRY.into(), origin: self.origin.clone() };
        let chain = Chain {
            name: name.into(),
            arch,
            os,
            pac: self.pac && arch == Arch::Aarch64,
            entry: self.entry.clone().unwrap_or_else(default),
            functions: self.functions.clone(),
        };
        chain.validate().map(|()| chain)
    }
}

/// Says more than that a key is unknown, if it is an engine's.
fn misplaced_key(tree: &Node, error: &Error) -> Option<Error> {
    let (key, entry) = tree.entries().find(|(_, entry)| entry.key == *error.origin())?;
    let or = if key == "frames" { ", and its code under `functions`" } else { "" };
    let message = format!(
        "`{key}` is an engine's key: a scenario has changes to its engine under `override`{or}"
    );
    (owner_of(key) == Some(Shelf::Engines)).then(|| Error::at(&entry.key, message))
}

/// A function's `asm` replaces the `body` that it inherits, and the reverse. In one file, `body`
/// serves the targets that `asm` leaves out.
fn drop_replaced_code(inherited: &mut Node, layer: &mut Node) {
    let Some(functions) = layer.get_mut("functions") else { return };
    for (name, function) in functions.values_mut() {
        let has_asm = function.given("asm").is_some();
        let replaced = if has_asm { "body" } else { "asm" };
        if has_asm || function.given("body").is_some() {
            function.remove(replaced);
            let before = inherited.get_mut("functions").and_then(|all| all.get_mut(name));
            before.and_then(|before| before.remove(replaced));
        }
    }
}

/// A function whose code is all for other targets must not run as an empty one.
fn check_code_exists(tree: &Node) -> Result<(), Error> {
    for (name, entry) in tree.get("functions").into_iter().flat_map(Node::entries) {
        if let Some(Node { value: Value::Absent { target, .. }, origin }) = entry.node.get("asm")
            && entry.node.given("body").is_none()
        {
            let message = format!(
                "`{name}` has no assembly for {target}: add it, or narrow `arch` or `os` to the \
                 targets that it has"
            );
            return Err(Error::at(origin, message));
        }
    }
    Ok(())
}

fn archs(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "type": "array", "items": { "$ref": "#/definitions/Arch" } })
}

fn sframe_versions(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "enum": [1, 2, "2-pcrel", 3] })
}

fn systems(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "type": "array", "items": { "$ref": "#/definitions/Os" } })
}
