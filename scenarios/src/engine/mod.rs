//! An engine: the frames, glue and profiler bookkeeping of one JIT, as data.
//!
//! The same data yields the code that builds the frames and the layouts that `jit` walks them by.

mod action;
mod calls;
mod check;
mod design;
mod frame;
mod layouts;
mod moves;
mod operand;
mod shape;
mod stores;
mod walk;

pub use action::{Action, Hook, Value};
pub(crate) use calls::CONDITIONS;
pub use calls::{Circumstances, Rule};
pub(crate) use design::design;
pub use frame::{Builder, EnteredBy, Frame, Role, Slot, TableEntry};
use indexmap::IndexMap;
pub(crate) use layouts::FIELDS;
pub(crate) use operand::Operand;
use schemars::JsonSchema;
use serde::Deserialize;
pub use shape::Shape;
use stepwind_emu::Fault;
use unwind_core::{
    KindId,
    jit::{Descriptor, Field},
};
pub use walk::{Anchor, Walk};

use crate::{Error, yaml::Located};

/// An engine file, for one architecture and system.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Engine {
    /// What it models.
    pub description: String,
    /// The registers that JIT code gives a role.
    pub registers: Registers,
    /// Whether JIT code has unwind tables, unless its kind or function says otherwise.
    pub tables: bool,
    /// How many bytes below sp its threads keep from signal handlers, and have a profiler copy.
    pub red_zone: u16,
    /// How `jit` walks. Without it, `jit` needs a list of activations.
    pub walk: Option<Located<Walk>>,
    /// Where each field of the profiler's state lives.
    pub state: State,
    /// The lowest and highest bit of each field of a `descriptor` slot.
    pub descriptor: Located<Descriptor>,
    /// The kinds of frame. A kind's `KindId` is its index.
    pub frames: IndexMap<String, Located<Frame>>,
    /// Which glue goes between which kinds. The first rule that fits a call is used.
    pub calls: Vec<Located<Rule>>,
    /// The tier changes that the `osr` step can make.
    pub osr: Vec<Osr>,
    /// The shared code through which tracked frames return.
    pub exit_stub: ExitStub,
    /// Bookkeeping around a bailout.
    pub bailout: Bailout,
    /// Bookkeeping in the C++ function that finds an exception's handler.
    pub exceptions: Exceptions,
    /// Whose code rebuilds a resumed generator's frame.
    pub resumed_by: Builder,
    /// What the `label` step does.
    pub label: Scope,
    /// What the `suppress` step does.
    pub suppress: Scope,
    /// What the `start-profiler` step does.
    pub profiler_start: ProfilerStart,
    /// Default settings by unwinder name.
    #[schemars(schema_with = "crate::registry::schema")]
    pub unwinders: IndexMap<String, serde_json::Value>,
    /// The faults that `known` stands for in an expectation.
    pub known: Vec<Fault>,
}

/// The registers that JIT code gives a role.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Registers {
    /// Its frame pointer. The default is the system's.
    pub frame: Option<Located<String>>,
    /// On aarch64, a second stack pointer that need not stay aligned. The real one never lies
    /// above it, and equals it at every call and return.
    pub stack: Option<Located<String>>,
    /// What carries the caller's sp past an adapter, to a frame that has a slot for it. Such a
    /// frame returns with that sp.
    pub caller_sp: Option<Located<String>>,
}

/// The records that hold the profiler's state: lists of 64-bit fields, in address order.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct State {
    /// The thread's one record.
    pub runtime: Located<Vec<String>>,
    /// The record in an `activation` slot.
    pub activation: Located<Vec<String>>,
}

/// A way from one tier to another, in the middle of a function.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Osr {
    /// The tier that is left.
    pub from: Located<String>,
    /// The tier that is entered.
    pub to: Located<String>,
}

/// The shared code that walks from a returning frame to the script frame that called it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct ExitStub {
    /// Runs when it finds one. `frame` is that frame, and `return-address` the place in its code.
    pub on_frame: Hook,
    /// Runs when it finds an entry frame instead.
    pub on_entry: Hook,
    /// Kinds of glue that it takes for script frames.
    pub stops_at: Vec<Located<String>>,
    /// Kinds of glue that it takes for entry frames.
    pub ends_at: Vec<Located<String>>,
}

/// Bookkeeping around a bailout.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Bailout {
    /// Runs while the optimised frame still stands. `frame` is that frame.
    pub start: Hook,
    /// Runs when the new frames stand. `frame` is the innermost.
    pub finish: Hook,
}

/// Bookkeeping in the C++ function that finds an exception's handler.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Exceptions {
    /// Runs if a tracked frame catches it. `frame` is that frame.
    pub catch: Hook,
    /// Runs if another kind does, or if it goes back to the C++ that entered the activation.
    pub uncaught: Hook,
}

/// Bookkeeping around a step's body.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Scope {
    /// Runs before it.
    pub enter: Hook,
    /// Runs after it, also when it throws.
    pub leave: Hook,
}

/// What happens when the profiler is turned on with frames on the stack.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct ProfilerStart {
    /// Runs for each activation that has called out to C++. `frame` is its youngest script frame.
    pub each_activation: Hook,
}

impl Engine {
    /// The kind with this name.
    pub fn kind(&self, name: &Located<String>) -> Result<KindId, Error> {
        let index = self.frames.get_index_of(name.as_str()).and_then(|i| u16::try_from(i).ok());
        let known = self.frames.keys().map(String::as_str);
        index.map(KindId).ok_or_else(|| Error::unknown(&name.origin, "kind", name, known))
    }

    /// Every kind.
    pub fn kinds(&self) -> impl Iterator<Item = KindId> + use<> {
        (0..=u16::MAX).take(self.frames.len()).map(KindId)
    }

    /// The frame of one of this engine's [`kinds`](Self::kinds).
    pub fn frame(&self, kind: KindId) -> &Located<Frame> {
        &self.frames[usize::from(kind.0)]
    }

    /// The name of one of this engine's [`kinds`](Self::kinds).
    pub fn name(&self, kind: KindId) -> &str {
        self.frames.get_index(kind.0.into()).map_or("", |(name, _)| name)
    }
}

impl State {
    /// Where a field lives. Its name may start with that of its record: `activation.previous`.
    pub(crate) fn field(&self, name: &str) -> Option<Field> {
        let offset = |record: &str, fields: &[String]| {
            let name = name.strip_prefix(record).unwrap_or(name);
            fields.iter().position(|field| field == name).map(|index| 8 * index as u64)
        };
        let in_activation = offset("activation.", &self.activation).map(Field::Activation);
        in_activation.or_else(|| offset("runtime.", &self.runtime).map(Field::Runtime))
    }

    /// The name of each field.
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.runtime.iter().chain(&*self.activation)
    }

    /// The offset of a field that only the runtime can hold.
    pub(crate) fn runtime_field(&self, name: &str) -> Option<u64> {
        self.runtime.iter().position(|field| field == name).map(|index| 8 * index as u64)
    }
}
