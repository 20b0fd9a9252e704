//! A scenario's functions, and what each step means.
//!
//! Every running function has one 64-bit *value*, and all arithmetic wraps. To *absorb* `x` is to
//! set the value to `3 * value + x`. The value starts as the sum of the bytes of the function's
//! name and absorbs each parameter in order, with 77 for one that the caller left out. The function
//! returns its value. The entry function is passed 1, 2, 3 and so on.

use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};

use crate::yaml::Located;

/// Steps, in order.
pub type Body = Vec<Located<Step>>;

/// One function, given as steps or as assembly.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Function {
    /// The kind of frame that it starts in: one of the engine's. The default is `native`.
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Option<Located<String>>,
    /// How many parameters it has.
    #[serde(skip_serializing_if = "is_default")]
    pub params: u8,
    /// What it does.
    #[serde(skip_serializing_if = "is_default")]
    pub body: Body,
    /// Its code for the target, in place of `body`. A caller absorbs 0 for its result.
    #[serde(skip_serializing_if = "is_default")]
    pub asm: Option<Located<String>>,
    /// Whether it has unwind tables. The default is its kind's.
    #[serde(skip_serializing_if = "is_default")]
    pub tables: Option<bool>,
    /// A function whose code it overwrites when that one is discarded. It cannot run before then.
    #[serde(skip_serializing_if = "is_default")]
    pub reuses: Option<Located<String>>,
}

/// One thing that a function does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Step {
    /// This many instructions, each of which multiplies the value by 5.
    Work(u32),
    /// Calls a function and absorbs its result.
    Call(Call),
    /// Leaves this function and enters another, whose result becomes this one's.
    TailCall(Call),
    /// As `call`, but in a tier that inlines, the callee runs in the caller's frame and tier.
    Inline(Call),
    /// Runs `body` this many times.
    Repeat {
        /// How often.
        times: u32,
        /// What to repeat.
        body: Body,
    },
    /// Moves this function to another tier. It does nothing if the function is inlined, if the
    /// engine has no way there from the present tier, or if the code there has been invalidated.
    Osr(String),
    /// Moves this frame, with the functions inlined into it, to the tier that its kind bails out
    /// to. It does nothing in a tier that has none.
    Bailout,
    /// Invalidates a function's code in the tier that can bail out. Each of its frames in that tier
    /// bails out when a call returns to it, and later calls start in the tier bailed out to.
    Invalidate(String),
    /// Runs `body`. If that throws, absorbs the thrown value and runs `catch`. A frame that can
    /// bail out does so first.
    Try {
        /// What may throw.
        body: Body,
        /// What to do then.
        #[serde(default, skip_serializing_if = "is_default")]
        catch: Body,
    },
    /// Throws the value.
    Throw,
    /// Continues a generator after its last `yield`, in the kind that it declares, and absorbs what
    /// it yields or returns. One that has not started, or has returned, starts afresh with no
    /// arguments.
    Resume(String),
    /// Hands the value to the function that resumed this one.
    Yield,
    /// Runs `body` with a label on the profiler's label stack.
    Label {
        /// The label's text.
        name: String,
        /// What it covers.
        body: Body,
    },
    /// Runs `body` with sampling suppressed.
    Suppress(Body),
    /// Turns the profiler on. A scenario with this step starts with it off.
    StartProfiler,
    /// Frees a function's code, which must not be running or run again.
    Discard(String),
}

/// A call of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The callee.
    pub function: String,
    /// How many arguments to pass: the value plus 1, plus 2, and so on. The default is as many as
    /// the callee has parameters.
    pub args: Option<u8>,
    /// A word that the engine's `calls` rules can test with `when`, such as `accessor`.
    pub r#as: Option<String>,
}

/// A call, spelled out.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FullCall {
    /// The callee.
    function: String,
    /// How many arguments to pass. The default is as many as the callee has parameters.
    #[serde(skip_serializing_if = "is_default")]
    args: Option<u8>,
    /// A word that the engine's `calls` rules can test with `when`.
    #[serde(skip_serializing_if = "is_default")]
    r#as: Option<String>,
}

impl Call {
    /// A plain call of `function`.
    pub fn new(function: impl Into<String>) -> Self {
        Self { function: function.into(), args: None, r#as: None }
    }
}

impl Serialize for Call {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.clone() {
            Self { function, args: None, r#as: None } => function.serialize(serializer),
            Self { function, args, r#as } => {
                FullCall { function, args, r#as }.serialize(serializer)
            }
        }
    }
}

impl<'de> Deserialize<'de> for Call {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct("Call", &["function", "args", "as"], CallVisitor)
    }
}

struct CallVisitor;

impl<'de> Visitor<'de> for CallVisitor {
    type Value = Call;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a function's name, or a map with the key `function`")
    }

    fn visit_str<E>(self, function: &str) -> Result<Call, E> {
        Ok(Call::new(function))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Call, A::Error> {
        let FullCall { function, args, r#as } =
            FullCall::deserialize(MapAccessDeserializer::new(map))?;
        Ok(Call { function, args, r#as })
    }
}

impl JsonSchema for Call {
    fn schema_name() -> Cow<'static, str> {
        "Call".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "string" }, FullCall::json_schema(generator)] })
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
