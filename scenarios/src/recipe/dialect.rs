//! How a script asks a real engine for each tier and step.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::yaml::Located;

/// The `script` of a recipe.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Dialect {
    /// A file that defines `warmUp` and `turnsTo`.
    pub prelude: Located<String>,
    /// The kind that is WebAssembly.
    pub wasm: Option<String>,
    /// The engine's own script function through which a generator is resumed.
    pub resumer: String,
    /// By kind.
    pub tiers: IndexMap<String, Tier>,
    /// The tier to which a function that is only ever inlined is warmed up.
    pub inlined_from: String,
    /// A statement that makes optimised code bail out when it first runs.
    pub bailout: String,
    /// This many bailouts invalidate the code.
    pub bailouts_to_invalidate: u8,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Tier {
    /// Whether a function that starts in it can be inlined, or have others inlined into it.
    pub inlines: bool,
    /// Whether a generator can run in it.
    pub generators: bool,
    /// A function with more parameters never reaches it.
    pub most_params: Option<u8>,
}
