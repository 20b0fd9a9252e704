//! Runs a program under one unwinder.

use stepwind_emu::{Options, Program, Run, Sampler, Subject, check};
use unwind_core::{
    Os, Unwinder,
    native::{CompactUnwind, Dwarf, Windows},
};

pub fn with(unwinder: impl Unwinder, program: &Program, options: &Options) -> Run {
    check(program, &mut [Subject::new("unwinder", Box::new(unwinder))], options).remove(0)
}

/// Under the unwinder for the tables of the program's system.
pub fn natively(program: &Program, sampler: Sampler) -> Run {
    let mut options = Options::default();
    options.samplers = vec![sampler];
    match program.process.os {
        Os::Macos => with(CompactUnwind::default(), program, &options),
        Os::Windows => with(Windows::default(), program, &options),
        _ => with(Dwarf::default(), program, &options),
    }
}

/// Each inexact instruction, as `function+offset`, of a run that must have reached its end.
pub fn sites(run: &Run) -> Vec<String> {
    assert_eq!(run.error, None, "{} on {}", run.name, run.arch);
    let mut sites: Vec<_> =
        run.findings.iter().map(|f| format!("{}+{}", f.function, f.offset)).collect();
    sites.dedup();
    sites
}
