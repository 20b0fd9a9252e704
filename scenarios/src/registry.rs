//! Builds unwinders from their names and settings.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use unwind_core::{
    Os, Unwinder,
    jit::{Gecko, GeckoSettings, Jit, JitSettings, Layouts},
    native::{
        CompactUnwind, Dwarf, FramePointer, Framehop, NativeWalker, Sframe, Windows,
        WindowsSettings,
    },
};

use crate::{
    Error, limits,
    yaml::{Node, Origin, Target},
};

/// The name of each built-in unwinder, and what it does.
pub const BUILT_IN_UNWINDERS: &[(&str, &str)] = &[
    ("frame-pointer", "Follows the chain of frame records."),
    ("dwarf", "Applies the DWARF rules in .eh_frame and .debug_frame."),
    ("windows", "Applies the unwind codes in .pdata and .xdata."),
    ("compact-unwind", "Applies Apple's __unwind_info, and DWARF where that defers to it."),
    ("framehop", "The framehop crate, on whichever tables a module has."),
    ("jit", "The profiling frame iterator: script frames, by the engine's layouts."),
    ("gecko", "A native walker, jit and the label stack, merged."),
    ("sframe", "Applies the rows in .sframe, of versions 1 to 3."),
];

/// The first seven of [`BUILT_IN_UNWINDERS`]. Its length is part of its type, so it cannot grow.
pub const UNWINDERS: [(&str, &str); 7] = *BUILT_IN_UNWINDERS.first_chunk().unwrap();

/// What `gecko` is given in place of a native walker to do without one.
const NO_WALKER: &str = "none";

/// The unwinder for a system's own tables.
pub(crate) fn system_unwinder(os: Os) -> &'static str {
    match os {
        Os::Macos => "compact-unwind",
        Os::Windows => "windows",
        _ => "dwarf",
    }
}

/// Whose layouts `jit` or `gecko` walks by.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LayoutSource {
    /// The engine with the scenario's `override`, as the code was generated.
    #[default]
    Current,
    /// The engine's file alone.
    Original,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NoSettings {}

/// The unwinders that one case can name.
pub(crate) struct Registry<'a> {
    pub target: Target,
    /// The engine's `unwinders`, with the scenario's laid over them.
    pub instances: &'a Node,
    pub layouts: &'a dyn Fn(LayoutSource) -> Result<Layouts, Error>,
}

/// A built-in unwinder with the settings that a name gives it.
pub(crate) struct Instance {
    /// The name, each name that it reaches through `use`, and so at last the built-in one.
    pub names: Vec<String>,
    settings: Node,
}

impl Registry<'_> {
    pub fn instance(&self, name: &str, origin: &Origin) -> Result<Instance, Error> {
        Instance::named(self.instances, name, origin)
    }

    pub fn build(&self, instance: &Instance) -> Result<Box<dyn Unwinder>, Error> {
        let layouts = || {
            let source = instance.settings.given("layouts").map(Node::read).transpose()?;
            (self.layouts)(source.unwrap_or_default())
        };
        Ok(match instance.built_in() {
            "jit" => Box::new(Jit::new(layouts()?, instance.settings(&["layouts"])?)),
            "gecko" => {
                let settings = instance.settings(&["layouts", "native"])?;
                Box::new(Gecko::new(layouts()?, self.walker_of(instance)?, settings))
            }
            _ => native_walker(instance)?,
        })
    }

    /// Whether it walks by framehop. Where a rule fails, that caches its fall-back for the address,
    /// although the rule may hold at a later stop.
    pub fn remembers(&self, instance: &Instance) -> bool {
        let walker = instance.walker(self.target.os);
        let walker = walker.and_then(|name| self.instance(name, &Origin::default()).ok());
        walker.as_ref().unwrap_or(instance).built_in() == "framehop"
    }

    fn walker_of(&self, gecko: &Instance) -> Result<Option<Box<dyn NativeWalker>>, Error> {
        let (name, origin) = match gecko.settings.given("native") {
            Some(native) => (native.read()?, &native.origin),
            None => (system_unwinder(self.target.os).to_owned(), &gecko.settings.origin),
        };
        if name == NO_WALKER {
            return Ok(None);
        }
        native_walker(&self.instance(&name, origin)?).map(Some).map_err(|error| error.or_at(origin))
    }
}

/// Whether the unwinder with this name is `sframe`, or leaves native frames to that.
pub(crate) fn reads_sframe(instances: &Node, name: &str, os: Os) -> bool {
    let named = |name: &str| Instance::named(instances, name, &Origin::default()).ok();
    let walker = named(name).and_then(|it| it.walker(os).and_then(named).or(Some(it)));
    walker.is_some_and(|walker| walker.built_in() == "sframe")
}

pub(crate) fn built_in_names<'a>() -> Vec<&'a str> {
    BUILT_IN_UNWINDERS.iter().map(|(name, _)| *name).collect()
}

pub(crate) fn is_built_in(name: &str) -> bool {
    BUILT_IN_UNWINDERS.iter().any(|(built_in, _)| *built_in == name)
}

fn native_walker(instance: &Instance) -> Result<Box<dyn NativeWalker>, Error> {
    let plain: Box<dyn NativeWalker> = match instance.built_in() {
        "windows" => return Ok(Box::new(Windows::new(instance.settings(&[])?))),
        "frame-pointer" => Box::new(FramePointer::default()),
        "dwarf" => Box::new(Dwarf::default()),
        "compact-unwind" => Box::new(CompactUnwind::default()),
        "sframe" => Box::new(Sframe::default()),
        "framehop" => Box::new(Framehop::default()),
        other => return Err(Error::new(format!("`{other}` does not walk native frames"))),
    };
    instance.settings::<NoSettings>(&[]).map(|_| plain)
}

impl Instance {
    /// What the `name` that was written at `origin` stands for.
    pub fn named(instances: &Node, name: &str, origin: &Origin) -> Result<Self, Error> {
        let (mut names, mut layers) = (vec![name.to_owned()], Vec::new());
        let (mut name, mut origin) = (name, origin);
        while let Some(settings) = instances.given(name) {
            settings.read::<indexmap::IndexMap<String, Node>>()?;
            layers.push(settings);
            let Some(base) = settings.given("use").filter(|base| base.text() != Some(name)) else {
                break;
            };
            let base_name: String = base.read()?;
            if names.contains(&base_name) {
                let message =
                    format!("`use` goes in a circle: {} -> {base_name}", names.join(" -> "));
                return Err(Error::at(&base.origin, message));
            }
            if names.len() == limits::EXTENDS {
                let message = format!("over {} unwinders `use` one another", limits::EXTENDS);
                return Err(Error::at(&base.origin, message));
            }
            names.push(base_name);
            (name, origin) = (base.text().unwrap_or_default(), &base.origin);
        }
        if !is_built_in(name) {
            return Err(Self::unknown(instances, name, origin));
        }
        let mut settings = Node::empty_map(origin);
        layers.into_iter().rev().for_each(|layer| settings.merge(layer.clone()));
        settings.remove("use");
        Ok(Self { names, settings })
    }

    fn unknown(instances: &Node, name: &str, origin: &Origin) -> Error {
        if let Some(settings) = instances.given(name) {
            let message = format!("`{name}` is not built in, so it needs `use:` and one that is");
            return Error::at(&settings.origin, message);
        }
        let mut known = built_in_names();
        let defined = instances.entries().map(|(name, _)| name);
        known.extend(defined.filter(|name| !is_built_in(name)));
        Error::unknown(origin, "unwinder", name, known)
    }

    pub fn built_in(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }

    pub fn reports_only_scripts(&self) -> bool {
        self.built_in() == "jit"
    }

    /// The name of the unwinder that it leaves native frames to, if it does.
    pub fn walker(&self, os: Os) -> Option<&str> {
        let named = self.settings.given("native").and_then(Node::text);
        (self.built_in() == "gecko").then(|| named.unwrap_or(system_unwinder(os)))
    }

    /// Its settings, apart from the keys that the registry itself reads.
    fn settings<T: DeserializeOwned + JsonSchema>(&self, ours: &[&str]) -> Result<T, Error> {
        let mut settings = self.settings.clone();
        ours.iter().for_each(|key| drop(settings.remove(key)));
        settings.read().map_err(|error| {
            // The type's own complaint would not suggest our keys.
            let fields = fields_of(&schemars::schema_for!(T));
            let mut known: Vec<_> = fields.keys().map(String::as_str).collect();
            known.extend(ours.iter().chain(&["use"]));
            let what = format!("`{}` setting", self.built_in());
            let stray = settings.entries().find(|(key, _)| !known.contains(key));
            stray.map_or(error, |(key, entry)| Error::unknown(&entry.key, &what, key, known))
        })
    }
}

/// The schema of a map of instances: the settings of every unwinder, and the registry's own.
pub(crate) fn schema(generator: &mut SchemaGenerator) -> Schema {
    let name = json!({ "anyOf": [{ "enum": built_in_names() }, { "type": "string" }] });
    let mut properties = Map::from_iter([
        ("use".into(), name.clone()),
        ("native".into(), name),
        ("layouts".into(), generator.subschema_for::<LayoutSource>().to_value()),
    ]);
    for settings in
        [JitSettings::json_schema, GeckoSettings::json_schema, WindowsSettings::json_schema]
    {
        properties.extend(fields_of(&settings(generator)));
    }
    json_schema!({
        "type": "object",
        "additionalProperties": { "type": "object", "properties": properties, "additionalProperties": false },
    })
}

pub(crate) fn fields_of(schema: &Schema) -> Map<String, Value> {
    schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default()
}
