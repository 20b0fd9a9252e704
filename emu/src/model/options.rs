//! What to check, and how.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};
use unwind_core::{UnknownName, Unwinder};

use super::{Baseline, Expectation, GuestUnwinder, guest_unwinder::Absent};

/// What memory is worth at a stop.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    /// Below the red zone the stack holds fixed garbage, as after a signal handler.
    #[default]
    Signal,
    /// All of it is as the program left it.
    Suspend,
    /// Only the stack from sp upward and the modules' files can be read, as with `perf`.
    Copy,
}

/// How the time at a stop is estimated. `docs/cycles.md` describes both models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CycleModel {
    /// A function's cycles depend on its own path alone.
    #[default]
    Simple,
    /// It has a window, caches and a branch predictor, and is closer to hardware.
    Detailed,
}

/// How much a [`Run`](crate::Run) keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// Every field is filled in.
    #[default]
    All,
    /// A finding's `expected` and `actual` are empty, and only [`render`](crate::render) can show its
    /// stacks. Findings then share the frames that they have in common.
    Renderable,
    /// There are verdicts and `as_expected`, but no findings, causes or coverage.
    Verdicts,
}

/// An unwinder to judge. Each makes one [`Run`](crate::Run) per sampler.
#[non_exhaustive]
pub struct Subject<'a> {
    /// The name that reports give it.
    pub name: String,
    /// The unwinder.
    pub unwinder: Box<dyn Unwinder + 'a>,
    /// What it must do.
    pub expectation: Expectation,
    /// Whether it must recover every callee-saved register of each native frame, as a debugger does.
    /// What it recovers is then judged whatever [`Options::registers`] says.
    pub all_registers: bool,
    /// Whether a cache of its own can change its answers. Its run is then never
    /// [shared among threads](crate::check_in_parallel).
    pub remembers: bool,
    /// Whether its faults are traced to SFrame, and not to the system's own tables. It starts as
    /// [the unwinder says](Unwinder::reads_sframe).
    pub reads_sframe: bool,
    pub(crate) guest: Option<GuestUnwinder>,
}

/// How to run a program.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The samplers under which each unwinder is asked.
    pub samplers: Vec<Sampler>,
    /// Whether recovered stack pointers and callee-saved registers must be true as well.
    pub registers: bool,
    /// Whether an answer must go on from a stack that was switched to, through the frames of the
    /// stacks that it came from.
    pub whole_stacks: bool,
    /// A run that needs more stops than this ends in an error. In a launched program only the
    /// judged ones count.
    pub max_stops: u64,
    /// If not empty, only stops in these functions, kinds or modules are judged.
    pub only: Vec<String>,
    /// Stops in these functions, kinds or modules are not judged.
    pub skip: Vec<String>,
    /// Whether an instruction is judged only once for each call site that it is reached from.
    pub distinct: bool,
    /// How the time at each stop is estimated.
    pub cycles: CycleModel,
    /// How much each run keeps.
    pub keep: Keep,
    /// The faults that pass, whatever an unwinder's expectation is.
    pub baseline: Option<Arc<Baseline>>,
    /// Called now and then with the number of stops since the last call.
    pub progress: Option<Arc<dyn Fn(u64) + Send + Sync>>,
    /// The command that makes the same run with `--native`, for an error that suggests it.
    pub native_command: Option<String>,
    /// The functions of the guest unwinders. Every pass must call their `_init`, even with no subject.
    pub(crate) guests: Vec<String>,
}

impl Sampler {
    /// Every sampler.
    pub const ALL: [Self; 3] = [Self::Signal, Self::Suspend, Self::Copy];

    /// `signal`, `suspend` or `copy`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Signal => "signal",
            Self::Suspend => "suspend",
            Self::Copy => "copy",
        }
    }
}

impl fmt::Display for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Sampler {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let found = Self::ALL.into_iter().find(|sampler| sampler.name() == name);
        found.ok_or_else(|| UnknownName::new("sampler", name, "`signal`, `suspend` or `copy`"))
    }
}

impl CycleModel {
    /// `simple` or `detailed`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Simple => "simple",
            Self::Detailed => "detailed",
        }
    }
}

impl FromStr for CycleModel {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let found = [Self::Simple, Self::Detailed].into_iter().find(|model| model.name() == name);
        found.ok_or_else(|| UnknownName::new("cycle model", name, "`simple` or `detailed`"))
    }
}

impl<'a> Subject<'a> {
    /// An unwinder that must be exact at every stop.
    pub fn new(name: impl Into<String>, unwinder: Box<dyn Unwinder + 'a>) -> Self {
        Self {
            name: name.into(),
            reads_sframe: unwinder.reads_sframe(),
            unwinder,
            expectation: Expectation::exact(),
            all_registers: false,
            remembers: false,
            guest: None,
        }
    }

    /// An unwinder inside the guest that must be exact at every stop. It has no run under the
    /// `copy` sampler, since it reads the process itself.
    pub fn guest(name: impl Into<String>, unwinder: GuestUnwinder) -> Self {
        let absent = Box::new(Absent(unwinder.view));
        Self { guest: Some(unwinder), ..Self::new(name, absent) }
    }

    /// The same unwinder with another expectation.
    pub fn expecting(self, expectation: Expectation) -> Self {
        Self { expectation, ..self }
    }
}

impl Options {
    /// The default of [`max_stops`](Self::max_stops).
    pub const DEFAULT_MAX_STOPS: u64 = 50_000_000;
    /// A limit for a [native](crate::Launch::native) run, which takes some minutes to reach it.
    pub const DEFAULT_NATIVE_STOPS: u64 = 10_000_000;
}

impl Default for Options {
    fn default() -> Self {
        Self {
            samplers: vec![Sampler::default()],
            registers: false,
            whole_stacks: false,
            max_stops: Self::DEFAULT_MAX_STOPS,
            only: Vec::new(),
            skip: Vec::new(),
            distinct: false,
            cycles: CycleModel::default(),
            keep: Keep::default(),
            baseline: None,
            progress: None,
            native_command: None,
            guests: Vec::new(),
        }
    }
}
