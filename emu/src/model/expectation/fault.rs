//! A kind of inexact stop that is known to happen.

use std::{borrow::Cow, fmt, num::NonZeroU64};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use unwind_core::{Arch, Os};

use super::one_or_many::{OneOrMany, one_or_many};
use crate::model::{Sampler, Verdict};

/// Describes inexact stops. A stop matches if it fits every field that is given.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[serde(expecting = "a fault, such as `{ verdict: skipped, in: prologue }`")]
#[non_exhaustive]
pub struct Fault {
    /// The stop gets one of these verdicts.
    #[serde(deserialize_with = "inexact_verdicts")]
    #[schemars(with = "OneOrMany<InexactVerdict>")]
    pub verdict: Vec<Verdict>,
    /// The pc is in one of these places: a region, label, function, kind or `function+offset`.
    #[serde(default, rename = "in", deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub places: Vec<String>,
    /// The pc is also in one of these functions or kinds.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub function: Vec<String>,
    /// One of these functions, kinds or regions is somewhere in the true physical stack.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub under: Vec<String>,
    /// Only the frames younger than the youngest in one of these places count for `under`, and
    /// may be missing. There must be such a frame.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub above: Vec<String>,
    /// The caller of the innermost physical frame is in one of these places.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub called_by: Vec<String>,
    /// The youngest script that runs in JIT code has its frame in one of these places. While that
    /// script is being entered, left or moved, the next one will do.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub jit_frame: Vec<String>,
    /// Control has reached one of these places.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub after: Vec<String>,
    /// Control has not yet reached any of these places.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub until: Vec<String>,
    /// Each true frame that the answer lacks fits one of these.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<Selector>")]
    pub missing: Vec<Selector>,
    /// Each frame of the answer that is not true fits one of these.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<Selector>")]
    pub extra: Vec<Selector>,
    /// It covers no more than this many stops in a row.
    #[serde(default)]
    pub at_most: Option<NonZeroU64>,
    /// It happens on these architectures only.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub arch: Vec<Arch>,
    /// It happens on these systems only.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub os: Vec<Os>,
    /// It happens under these samplers only.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<Sampler>")]
    pub sampler: Vec<Sampler>,
    /// In an engine's list of known faults, the unwinders that have it.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub unwinder: Vec<String>,
    /// Why it happens.
    #[serde(default)]
    pub reason: Option<String>,
}

/// Picks out frames, among those in which an answer and the true stack differ.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
#[non_exhaustive]
pub enum Selector {
    /// `none`: no frame at all.
    None,
    /// `any`: every frame.
    Any,
    /// `top`: the innermost frame of its stack.
    Top,
    /// `caller`: the frame after that.
    Caller,
    /// `top-script`: the innermost script with a frame of its own, and those inlined into it.
    TopScript,
    /// `inlined`: an inlined script.
    Inlined,
    /// `native`: machine code that the merged view shows.
    Native,
    /// `glue`: machine code that the merged view hides.
    Glue,
    /// `label`: an entry of the label stack.
    Label,
    /// `garbage`: an address, script or label that the program does not have.
    Garbage,
    /// `in:PLACE`: machine code in that place, or a true script or label whose physical frame is.
    In(String),
    /// `caller-of:PLACE`: machine code whose callee is in that place.
    CallerOf(String),
    /// A function, script, label, kind or tier of this name.
    Named(String),
}

const KEYWORDS: [(&str, Selector); 10] = [
    ("none", Selector::None),
    ("any", Selector::Any),
    ("top", Selector::Top),
    ("caller", Selector::Caller),
    ("top-script", Selector::TopScript),
    ("inlined", Selector::Inlined),
    ("native", Selector::Native),
    ("glue", Selector::Glue),
    ("label", Selector::Label),
    ("garbage", Selector::Garbage),
];

/// A verdict that a fault can have.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum InexactVerdict {
    Truncated,
    Skipped,
    Wrong,
    Declined,
    Crashed,
}

fn inexact_verdicts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Verdict>, D::Error> {
    let widen = |verdict| match verdict {
        InexactVerdict::Truncated => Verdict::Truncated,
        InexactVerdict::Skipped => Verdict::Skipped,
        InexactVerdict::Wrong => Verdict::Wrong,
        InexactVerdict::Declined => Verdict::Declined,
        InexactVerdict::Crashed => Verdict::Crashed,
    };
    Ok(one_or_many(deserializer)?.into_iter().map(widen).collect())
}

impl Fault {
    /// Matches every stop with this verdict, until its other fields narrow it.
    pub fn new(verdict: Verdict) -> Self {
        Self {
            verdict: vec![verdict],
            places: Vec::new(),
            function: Vec::new(),
            under: Vec::new(),
            above: Vec::new(),
            called_by: Vec::new(),
            jit_frame: Vec::new(),
            after: Vec::new(),
            until: Vec::new(),
            missing: Vec::new(),
            extra: Vec::new(),
            at_most: None,
            arch: Vec::new(),
            os: Vec::new(),
            sampler: Vec::new(),
            unwinder: Vec::new(),
            reason: None,
        }
    }

    /// Whether it can occur in such a run.
    pub fn applies_to(&self, arch: Arch, os: Os, sampler: Sampler) -> bool {
        admits(&self.arch, &arch) && admits(&self.os, &os) && admits(&self.sampler, &sampler)
    }

    /// Whether the unwinder of this name has it.
    pub fn applies_to_unwinder(&self, name: &str) -> bool {
        self.unwinder.is_empty() || self.unwinder.iter().any(|unwinder| unwinder == name)
    }

    /// Whether `missing` or `extra` picks out any frame. If so, it is not about a register.
    pub(crate) fn names_frames(&self) -> bool {
        self.missing.iter().chain(&self.extra).any(|selector| *selector != Selector::None)
    }

    /// Every name in it that the program should have, with any `+offset` removed. One that
    /// [`Program::place_names`](crate::Program::place_names) lacks is misspelt.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let frames = self.missing.iter().chain(&self.extra).filter_map(|selector| match selector {
            Selector::Named(name) => Some(name.as_str()),
            Selector::In(place) | Selector::CallerOf(place) => Some(split_offset(place).0),
            _ => None,
        });
        let Self { places, under, above, called_by, jit_frame, after, until, .. } = self;
        let places =
            [places, under, above, called_by, jit_frame, after, until].into_iter().flatten();
        let places = places.map(|place| split_offset(place).0);
        places.chain(self.function.iter().map(String::as_str)).chain(frames)
    }
}

fn admits<T: PartialEq>(list: &[T], value: &T) -> bool {
    list.is_empty() || list.contains(value)
}

/// Splits `main+12` or `main+0xc`. Any other place, such as `operator+`, is all name.
pub fn split_offset(place: &str) -> (&str, Option<u64>) {
    let split = place.rsplit_once('+').and_then(|(name, offset)| {
        let offset = match offset.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => offset.parse(),
        };
        Some((name, Some(offset.ok()?)))
    });
    split.unwrap_or((place, None))
}

/// As a scenario writes it, without the reason.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn field<T: ToString>(key: &str, values: &[T]) -> Option<String> {
            let values: Vec<_> = values.iter().map(T::to_string).collect();
            match values.as_slice() {
                [] => None,
                [value] => Some(format!("{key}: {value}")),
                _ => Some(format!("{key}: [{}]", values.join(", "))),
            }
        }
        let fields = [
            field("verdict", &self.verdict),
            field("in", &self.places),
            field("function", &self.function),
            field("under", &self.under),
            field("above", &self.above),
            field("called-by", &self.called_by),
            field("jit-frame", &self.jit_frame),
            field("after", &self.after),
            field("until", &self.until),
            field("missing", &self.missing),
            field("extra", &self.extra),
            field("at-most", self.at_most.as_slice()),
            field("arch", &self.arch),
            field("os", &self.os),
            field("sampler", &self.sampler),
        ];
        write!(f, "{{ {} }}", fields.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

impl From<String> for Selector {
    fn from(name: String) -> Self {
        if let Some(place) = name.strip_prefix("caller-of:") {
            return Self::CallerOf(place.into());
        }
        if let Some(place) = name.strip_prefix("in:") {
            return Self::In(place.into());
        }
        let keyword = KEYWORDS.into_iter().find(|(keyword, _)| *keyword == name);
        keyword.map_or(Self::Named(name), |(_, selector)| selector)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => f.pad(name),
            Self::In(place) => write!(f, "in:{place}"),
            Self::CallerOf(place) => write!(f, "caller-of:{place}"),
            _ => KEYWORDS.iter().filter(|(_, s)| s == self).try_for_each(|(word, _)| f.pad(word)),
        }
    }
}

impl JsonSchema for Selector {
    fn schema_name() -> Cow<'static, str> {
        "Selector".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A class of frames, or the name of a function, script, label or kind.",
            "anyOf": [{ "enum": KEYWORDS.map(|(keyword, _)| keyword) }, { "type": "string" }],
        })
    }
}
