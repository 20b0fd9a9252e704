//! A scenario's snapshot.

use super::{group::grouped_by, snapshot::stretches};
use crate::{
    model::{Finding, Run, Sampler, Verdict, report::Cause},
    page::Page,
};

/// Each unwinder's faults in the runs of one program, a line for each cause.
///
/// It has no offset, operand or total of generated code, so a change to an engine's layout leaves it
/// alone unless a verdict changes. [`snapshot`](super::snapshot) gives every instruction.
pub fn verdicts(runs: &[Run]) -> String {
    let mut page = Page::new();
    for run in runs {
        let name = match run.sampler {
            Sampler::Signal => run.unwinder.clone(),
            sampler => format!("{}, {sampler} sampler", run.unwinder),
        };
        let is_exact = run.error.is_none() && run.findings.is_empty();
        let scope = if run.verdicts[Verdict::Unjudged] > 0 { " (some stops unjudged)" } else { "" };
        page.gap();
        page.line(format!("{name}:{}{scope}", if is_exact { " exact" } else { "" }));
        run.error.iter().for_each(|error| page.verbatim(error));
        for place in grouped_by(&run.causes, |cause| (&cause.module, &cause.function)) {
            place.iter().for_each(|cause| page.line(format!("  {}", line(cause))));
            let own: Vec<_> = run.findings.iter().filter(|it| is_own(it, place[0])).collect();
            page.nest(4, stretches(&own));
        }
    }
    page.to_string()
}

fn line(cause: &Cause) -> String {
    // While a caller is to blame, the length is that of its callees.
    let length = cause.at_pc.then(|| format!("; {} in a row", cause.in_a_row));
    let account = match cause {
        Cause { unexpected: 1.., .. } => "UNEXPECTED",
        Cause { known: true, .. } => "known",
        _ => "expected",
    };
    format!("{}: {}{}; {account}", cause.place(), cause.effect(), length.unwrap_or_default())
}

/// Whether it is at an instruction that a user wrote or compiled, in the function that is to blame.
fn is_own(finding: &Finding, cause: &Cause) -> bool {
    finding.function == cause.function
        && finding.kind.as_ref() != Some(&cause.function)
        && !finding.function.starts_with("runtime::")
        && finding.blame.as_ref().is_none_or(|blame| blame.index == 0)
}
