//! How a session went, once its guest will run no further.

use std::path::PathBuf;

use unwind_core::Register;

use super::Session;
use crate::{
    code::{Code, CodeLog, CodeName, Stepper},
    linux::Kernel,
    model::{
        Keep,
        report::{FunctionCoverage, Unjudged},
    },
    oracle::Scene,
    session::{ending::Ending, error::Error, guest::Guest, passes::Trails},
    tracee::Tracee,
};

/// `rax` or `x0`.
const RESULT: Register = Register(0);

#[derive(Default)]
pub(in crate::session) struct Summary {
    pub(in crate::session) error: Option<Error>,
    /// Whether the program ran to its end, so that whatever can occur has.
    pub(in crate::session) is_whole: bool,
    pub(in crate::session) functions: Vec<FunctionCoverage>,
    pub(in crate::session) exit_status: Option<u8>,
    pub(in crate::session) threads: Option<u32>,
    pub(in crate::session) modules: Vec<String>,
    pub(in crate::session) unknown_calls: Vec<String>,
    pub(in crate::session) opened_files: Vec<PathBuf>,
    pub(in crate::session) unjudged: Vec<Unjudged>,
    /// How many stops `--distinct` has left out.
    pub(in crate::session) repeats: u64,
    /// What the program has called its generated code.
    pub(in crate::session) names: Vec<CodeName>,
    /// The ways that the threads of a native run have taken.
    pub(in crate::session) trails: Trails,
    /// Its standard output, and where that is to be saved.
    pub(in crate::session) output: Option<(PathBuf, Vec<u8>)>,
}

impl Summary {
    pub(in crate::session) fn needs_hindsight(&self) -> bool {
        self.error.as_ref().is_some_and(Error::needs_hindsight)
    }
}

impl<'p> Session<'_, '_, 'p> {
    pub(super) fn finish(mut self, mut guest: Guest<'p>) -> Summary {
        let end = self.run(&mut guest);
        // What an engine's own C++ leaves out is no gap in a check of its scripts.
        let is_covered =
            !self.is_marked() && self.panel.keeps_score() && self.options.keep != Keep::Verdicts;
        let Guest { stepper: Stepper { machine, code, .. }, kernel, last_fault, .. } = guest;
        self.budget.report(self.budget.stops);
        let exit_status = end.as_ref().ok().copied().flatten();
        let mut output = None;
        let error = match (&self.process, &kernel) {
            (Some(process), Some(kernel)) => {
                let ending = Ending {
                    process,
                    threads: &self.threads,
                    last_fault: last_fault.as_ref(),
                    record: kernel.record(),
                    symbols: &code.symbols,
                };
                let error;
                (error, output) =
                    ending.conclude((end, self.budget.stops), self.options, self.panel.subjects);
                error
            }
            _ if exit_status.is_some() || self.returned => self.audit(&machine, &code).err(),
            _ => end.err(),
        };
        self.panel.judges.iter_mut().flatten().for_each(|judge| judge.finish(&code));
        Summary {
            is_whole: (exit_status.is_some() || self.returned) && error.is_none(),
            error,
            output,
            trails: Trails::default(),
            unjudged: self.doubts.into_report(&code.symbols),
            names: kernel.iter().flat_map(Kernel::code_logs).flat_map(CodeLog::names).collect(),
            repeats: self.repeats.map_or(0, |repeats| repeats.count),
            functions: if is_covered { code.into_coverage(&machine) } else { Vec::new() },
            exit_status,
            threads: kernel.as_ref().map(Kernel::thread_count),
            modules: self.process.map(|process| process.modules.names()).unwrap_or_default(),
            opened_files: kernel.iter().flat_map(Kernel::opened_files).cloned().collect(),
            unknown_calls: kernel.map(|kernel| kernel.unknown_calls()).unwrap_or_default(),
        }
    }

    /// Checks what only the end of a call can show.
    fn audit(&self, tracee: &impl Tracee, code: &Code) -> Result<(), Error> {
        if let Some(signal) = self.signals.first() {
            return Err(Error::NeverArrives(code.symbols.describe(signal.at, tracee)));
        }
        let Some(now) = self.last else { return Ok(()) };
        let result = self.returned.then(|| tracee.register(RESULT));
        let audit = self.threads.running.context.finish(Scene { tracee, code, now }, result);
        audit.map_err(|violation| Error::audit(violation, code, tracee))
    }
}
