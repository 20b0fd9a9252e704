//! What a check found. These types are the JSON report; they hold no absolute address.

mod cause;
mod coverage;
mod design;
mod doubt;
mod finding;
mod guest;
mod stacks;
mod table;
mod verdict;
mod warning;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

pub use cause::Cause;
pub(crate) use cause::Identity;
pub use coverage::{FunctionCoverage, Instruction, RegionCoverage};
pub use design::{Design, Part, Route};
pub use doubt::{Doubt, Unjudged};
pub use finding::{Blame, Finding, FrameName, NamedFrame, RegisterMismatch};
pub use guest::{Hazard, TierSlip};
use serde::{Deserialize, Serialize};
pub(crate) use stacks::{SharedStacks, StackId, StackTable};
pub use table::TableDiagnosis;
use unwind_core::{Arch, Os, View};
pub use verdict::{Tally, Verdict};
pub use warning::Warning;

use crate::model::{CycleModel, Sampler};

/// Any number of runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the JSON format.
    pub version: u32,
    /// The runs, in the order in which they were asked for.
    pub runs: Vec<Run>,
    /// The engines that they use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub engines: Vec<Design>,
    /// What the inputs say to no effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

/// How one unwinder did on one program under one sampler.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// The program's name.
    pub name: String,
    /// Its instruction set.
    pub arch: Arch,
    /// Its operating system.
    pub os: Os,
    /// What memory was worth at each stop.
    pub sampler: Sampler,
    /// The unwinder's name.
    pub unwinder: String,
    /// The view in which it answers.
    pub view: View,
    /// Whether there is no error, no unexpected finding and no absent fault.
    pub as_expected: bool,
    /// Why the run cannot be trusted or did not finish. The figures cover the stops before it.
    pub error: Option<String>,
    /// How many instructions ran.
    pub stops: u64,
    /// At how many of them a frame of this view was being entered, left or moved.
    pub stops_in_window: u64,
    /// An estimate of how long they took.
    pub cycles: u64,
    /// The model behind that estimate.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cycle_model: CycleModel,
    /// How many of the unjudged stops `--distinct` has left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeats: u64,
    /// Whether the program ran on the host's processor, and was judged only from the return address
    /// of the chosen call inward.
    #[serde(default, skip_serializing_if = "is_default")]
    pub native: bool,
    /// The stops, by verdict.
    pub verdicts: Tally,
    /// One for each instruction and inexact verdict, expected or not, in address order.
    #[serde(serialize_with = "with_stacks")]
    pub findings: Vec<Finding>,
    /// The same stops by what causes them, in the order of their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
    /// The cycles, by verdict.
    #[serde(default)]
    pub verdict_cycles: Tally,
    /// The judged stops whose answer does not end in the true stack's outermost frame.
    #[serde(default)]
    pub rootless: Share,
    /// The faults that the expectation lists and that never occurred, as a scenario writes them.
    #[serde(default)]
    pub absent_faults: Vec<String>,
    /// The functions that were entered, in address order.
    #[serde(default)]
    pub functions: Vec<FunctionCoverage>,
    /// The status with which the process exited, if it did.
    #[serde(default)]
    pub exit_status: Option<u8>,
    /// How many threads the program has had, the first included.
    #[serde(default = "one")]
    pub threads: u32,
    /// The modules that a launched program has had: itself, its libraries in the order in which
    /// they came, and its interpreter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub modules: Vec<String>,
    /// The system calls that got `ENOSYS` because Stepwind does not provide them, by name or number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown_calls: Vec<String>,
    /// The host's files that a launched program has opened. They are no part of the JSON.
    #[serde(skip)]
    pub opened_files: Vec<PathBuf>,
    /// Why the oracle had no truth at some stops, with the most stops first. Those that `--only`
    /// and `--skip` leave out are not among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unjudged: Vec<Unjudged>,
    /// What a guest unwinder did that a signal handler must not, in the order in which it first did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hazards: Vec<Hazard>,
    /// For each script that marks itself, the tiers in whose code the engine found the pc.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tiers: BTreeMap<String, BTreeSet<String>>,
    /// Where it gave a frame another tier than that, in the order in which that became clear.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tier_slips: Vec<TierSlip>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn with_stacks<S: serde::Serializer>(all: &[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(all.iter().map(Finding::with_stacks))
}

fn one() -> u32 {
    1
}

/// A part of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// Its stops.
    pub stops: u64,
    /// Their cycles.
    pub cycles: u64,
}

impl Report {
    /// The version of the JSON format that this library writes.
    pub const VERSION: u32 = 1;

    /// A report of these runs.
    pub fn new(runs: Vec<Run>) -> Self {
        Self { version: Self::VERSION, runs, engines: Vec::new(), warnings: Vec::new() }
    }

    /// Whether every run is as expected.
    pub fn as_expected(&self) -> bool {
        self.runs.iter().all(|run| run.as_expected)
    }

    /// Whether any run ended in an error, which is the fault of the input and not of an unwinder.
    pub fn has_errors(&self) -> bool {
        self.runs.iter().any(|run| run.error.is_some())
    }
}

impl Run {
    /// Among a script's `tiers`, it says that the unwinder has left the script out while its own code ran.
    pub const LOST_TIER: &str = "(lost)";

    /// A run with no stops yet. Give it an `error` to report a program that could not be built.
    pub fn new(
        name: impl Into<String>,
        (arch, os): (Arch, Os),
        sampler: Sampler,
        unwinder: impl Into<String>,
        view: View,
    ) -> Self {
        Self {
            name: name.into(),
            arch,
            os,
            sampler,
            unwinder: unwinder.into(),
            view,
            as_expected: false,
            error: None,
            stops: 0,
            stops_in_window: 0,
            cycles: 0,
            cycle_model: CycleModel::default(),
            repeats: 0,
            native: false,
            verdicts: Tally::default(),
            findings: Vec::new(),
            causes: Vec::new(),
            verdict_cycles: Tally::default(),
            rootless: Share::default(),
            absent_faults: Vec::new(),
            functions: Vec::new(),
            exit_status: None,
            threads: 1,
            modules: Vec::new(),
            unknown_calls: Vec::new(),
            opened_files: Vec::new(),
            unjudged: Vec::new(),
            hazards: Vec::new(),
            tiers: BTreeMap::new(),
            tier_slips: Vec::new(),
        }
    }

    /// What tells it from the other runs of its program: `dwarf on aarch64 linux, copy sampler`.
    pub(crate) fn settings(&self) -> String {
        let target = match self.unwinder.as_str() {
            // An input that could not be read has one run, of no unwinder.
            "" => format!("{} {}", self.arch, self.os),
            unwinder => format!("{unwinder} on {} {}", self.arch, self.os),
        };
        match self.sampler {
            Sampler::Signal => target,
            sampler => format!("{target}, {sampler} sampler"),
        }
    }

    /// Whether its faults are those of a real engine, and so lie in the regions of scripts.
    pub(crate) fn is_on_real_engine(&self) -> bool {
        self.causes.iter().any(|cause| cause.function == Cause::SCRIPT)
    }

    /// The findings that the expectation does not account for.
    pub fn unexpected(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.is_expected())
    }
}
