//! One kind of frame.

use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor},
};
use unwind_core::jit::Link;

use super::{Hook, Value};
use crate::yaml::Located;

/// One kind of frame. Prologues, epilogues and offsets follow from its slots.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Frame {
    /// What runs in it.
    pub role: Role,
    /// Its words, from high address to low. Locals follow them.
    pub slots: Vec<Located<Slot>>,
    /// The slot that its frame pointer points at. Without one it leaves that register alone.
    pub frame_pointer: Option<Located<Slot>>,
    /// The slot whose address is the frame's, which is kept 16-byte aligned. The default is the
    /// one that the frame pointer points at, or else the return address.
    pub address: Option<Located<Slot>>,
    /// The type that it gives for itself in its callees' descriptors.
    pub r#type: Option<u8>,
    /// How a walk finds its caller. The default is its descriptor, if that holds a size.
    pub link: Option<Link>,
    /// Who pushes the slots above its return address. For C++ and entry frames it is the callee.
    pub header_by: Builder,
    /// How control reaches it.
    pub entered_by: EnteredBy,
    /// Whether it pops its arguments and header as it returns.
    pub pops_arguments: bool,
    /// Whether it uses the real stack pointer, although the engine has a second one.
    pub real_stack_pointer: bool,
    /// Registers that its code takes for scratch.
    pub clobbers: Vec<Located<String>>,
    /// A saved register that holds the function's value across calls, in place of a local.
    pub keeps_value_in: Option<Located<String>>,
    /// Whether its code has unwind tables. C++ has; for JIT code the default is the engine's.
    pub tables: Option<bool>,
    /// What the code table says of its code. The default is `entry` for scripts and `none` for glue.
    pub code_table: Option<TableEntry>,
    /// The same, for code that is on the stack when the profiler starts.
    pub code_table_when_off: Option<TableEntry>,
    /// Whether one body of code runs all its scripts from their bytecode, or as glue serves all callees.
    pub shared: bool,
    /// Whether an interpreter runs the scripts that it calls in the native frame that it has.
    pub one_frame: bool,
    /// Whether random chains make tail calls from it.
    pub tail_calls: bool,
    /// Whether the `inline` step inlines here.
    pub inlines: bool,
    /// The kind that it bails out to.
    pub bails_out_to: Option<Located<String>>,
    /// The kind that it moves to when it catches an exception, if it never bails out.
    pub catches_in: Option<Located<String>>,
    /// Whether it returns through the exit stub.
    pub tracked: bool,
    /// Runs in the prologue: in JIT code as soon as the frame has its address, else at the end.
    pub enter: Hook,
    /// Runs first in the epilogue.
    pub leave: Hook,
    /// Runs before each call.
    pub before_call: Hook,
    /// Takes the place of `enter` when a generator resumes.
    pub resume: Option<Hook>,
    /// Takes the place of `leave` in a generator.
    pub r#yield: Option<Hook>,
    /// Takes the place of `enter` when a function arrives by OSR.
    pub osr_enter: Option<Hook>,
    /// In an interpreter, runs before a function leaves it by OSR.
    pub before_osr: Hook,
    /// In an interpreter, runs when that function has returned.
    pub after_osr: Hook,
}

/// What runs in a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    /// A C++ function.
    Native,
    /// The C++ function that interprets scripts.
    Interpreter,
    /// A script in JIT code.
    Script,
    /// C++ that only passes a call on.
    NativeGlue,
    /// JIT code that C++ calls, where an activation's frames begin.
    Entry,
    /// JIT code that passes a call on.
    #[default]
    Glue,
    /// Glue that passes exactly as many arguments as the callee has parameters.
    Rectifier,
    /// Glue with no frame. It turns what its caller pushed into what its callee takes, and jumps.
    Adapter,
}

/// Whose code builds part of a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Builder {
    /// The caller's.
    #[default]
    Caller,
    /// Code of the frame's own kind.
    Callee,
}

/// How control reaches a piece of glue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EnteredBy {
    /// A call instruction.
    #[default]
    Call,
    /// A jump. Each site has its own copy, which pushes a constant return address.
    Jump,
}

/// What the code table says of a piece of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TableEntry {
    /// Nothing.
    None,
    /// That it is JIT code, and no more.
    Dummy,
    /// What it was compiled from.
    Entry,
    /// That, and how much of its frame exists at each instruction.
    FixedShape,
    /// What it was compiled from, the size of its frame, and where its prologue ends.
    FrameSize,
}

/// A word, or a run of words, in a frame.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Slot {
    /// `arguments`: the call's arguments, the first one lowest. Without it they go in registers.
    Arguments,
    /// `this`: an implicit argument, which is not part of the header.
    This,
    /// `argument-count`: how many arguments the call was written with.
    ArgumentCount,
    /// `callee-token`: the script that is called.
    CalleeToken,
    /// `descriptor`: what the caller says of itself.
    Descriptor,
    /// `return-address`.
    ReturnAddress,
    /// `saved-fp`: the caller's frame pointer.
    SavedFp,
    /// `stub-pointer`: the address of a record on the heap.
    StubPointer,
    /// `activation`: the activation's record.
    Activation,
    /// A register's name: that register, saved and restored.
    Register(String),
    /// `reserved: N`: words that are never written.
    Reserved(u8),
    /// `NAME: N`: a constant, under any other name.
    Constant(String, u32),
    /// `NAME: VALUE`: any other value, which the frame's own prologue stores.
    Holds(String, Value),
}

impl Role {
    /// Whether a function can have this role, and not only glue.
    pub fn runs_functions(self) -> bool {
        matches!(self, Self::Native | Self::Interpreter | Self::Script)
    }

    /// Whether its code is the C++ compiler's, and not the JIT's.
    pub(crate) fn is_cpp(self) -> bool {
        matches!(self, Self::Native | Self::Interpreter | Self::NativeGlue)
    }

    /// Whether it is called by the system's convention.
    pub(crate) fn is_called_as_cpp(self) -> bool {
        self.is_cpp() || self == Self::Entry
    }

    /// The name that an engine file gives it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Interpreter => "interpreter",
            Self::Script => "script",
            Self::NativeGlue => "native-glue",
            Self::Entry => "entry",
            Self::Glue => "glue",
            Self::Rectifier => "rectifier",
            Self::Adapter => "adapter",
        }
    }
}

impl Frame {
    /// Whether its functions run from bytecode.
    pub(crate) fn is_shared(&self) -> bool {
        self.shared || self.role == Role::Interpreter
    }

    /// Whether it is glue of which one copy serves every callee.
    pub(crate) fn is_shared_glue(&self) -> bool {
        self.shared && self.role != Role::Script
    }

    /// Whether a walk finds it by the size in the code table.
    pub(crate) fn is_sized(&self) -> bool {
        self.table_entry() == TableEntry::FrameSize && self.frame_pointer.is_none()
    }

    /// Each of its hooks.
    pub(crate) fn hooks(&self) -> impl Iterator<Item = &Hook> {
        let others = [&self.resume, &self.r#yield, &self.osr_enter].into_iter().flatten();
        [&self.enter, &self.leave, &self.before_call, &self.before_osr, &self.after_osr]
            .into_iter()
            .chain(others)
    }

    pub(crate) fn table_entry(&self) -> TableEntry {
        let default = if self.role == Role::Script { TableEntry::Entry } else { TableEntry::None };
        self.code_table.unwrap_or(default)
    }
}

impl Slot {
    /// The slots that are written as one fixed word.
    pub(crate) const WORDS: [(&str, Self); 9] = [
        ("arguments", Self::Arguments),
        ("this", Self::This),
        ("argument-count", Self::ArgumentCount),
        ("callee-token", Self::CalleeToken),
        ("descriptor", Self::Descriptor),
        ("return-address", Self::ReturnAddress),
        ("saved-fp", Self::SavedFp),
        ("stub-pointer", Self::StubPointer),
        ("activation", Self::Activation),
    ];
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(name) | Self::Constant(name, _) | Self::Holds(name, _) => f.pad(name),
            Self::Reserved(_) => f.pad("reserved"),
            _ => Self::WORDS
                .iter()
                .filter(|(_, slot)| slot == self)
                .try_for_each(|(word, _)| f.pad(word)),
        }
    }
}

impl<'de> Deserialize<'de> for Slot {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SlotVisitor)
    }
}

struct SlotVisitor;

impl<'de> Visitor<'de> for SlotVisitor {
    type Value = Slot;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a slot such as `saved-fp`, a register, or one name with a value")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Slot, E> {
        if name == "caller-sp" {
            return Ok(Slot::Holds(name.into(), Value::Field(name.into())));
        }
        let word = Slot::WORDS.into_iter().find(|(word, _)| *word == name);
        Ok(word.map_or_else(|| Slot::Register(name.into()), |(_, slot)| slot))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Slot, A::Error> {
        let slot = match map.next_key::<String>()? {
            Some(name) if name == "reserved" => Slot::Reserved(map.next_value()?),
            Some(name) => match map.next_value()? {
                Value::Number(number) => Slot::Constant(name, number),
                value => Slot::Holds(name, value),
            },
            None => return Err(de::Error::invalid_length(0, &self)),
        };
        match map.next_key::<String>()? {
            None => Ok(slot),
            Some(_) => Err(de::Error::invalid_length(2, &self)),
        }
    }
}

impl JsonSchema for Slot {
    fn schema_name() -> Cow<'static, str> {
        "Slot".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A named slot, a saved register, `reserved: N` words, or `NAME: VALUE`.",
            "anyOf": [
                { "enum": Self::WORDS.map(|(word, _)| word) },
                { "type": "string" },
                {
                    "type": "object",
                    "additionalProperties": generator.subschema_for::<Value>(),
                    "minProperties": 1,
                    "maxProperties": 1,
                },
            ],
        })
    }
}
