//! Says whether a table is missing, a table is wrong, or an unwinder misreads a right one.

use crate::{
    model::{
        Finding,
        report::{Blame, TableDiagnosis},
    },
    page::Page,
};

/// Adds the cause of a finding, the rules that it concerns, and why it is expected, if it is.
pub(crate) fn describe(finding: &Finding, page: &mut Page) {
    if let Some(cause) = cause(finding) {
        page.paragraph("cause: ", &cause);
    }
    let blame = finding.blame.as_ref();
    let expected = if finding.known { "known: " } else { "expected: " };
    for (label, text) in [
        ("its rule: ", blame.and_then(own_rule)),
        ("table: ", blame.and_then(|blame| blame.table_rule.as_ref())),
        ("gave up: ", finding.ended.as_ref()),
        ("too long: ", finding.too_long.as_ref()),
        (expected, finding.reason.as_ref().or(finding.fault.as_ref())),
    ] {
        text.iter().for_each(|text| page.paragraph(label, text));
    }
}

fn cause(finding: &Finding) -> Option<String> {
    let Some((blame, table)) = finding.blame.as_ref().and_then(|b| Some((b, b.table.as_ref()?)))
    else {
        return symptom(finding);
    };
    let verdict = match own_rule(blame) {
        Some(_) if *table != TableDiagnosis::Right => {
            format!("the unwinder's rule does not hold, and {}", of_table(table, blame))
        }
        _ => of_table(table, blame),
    };
    let adds_something = finding.register.is_some()
        || matches!(table, TableDiagnosis::Right | TableDiagnosis::WrongRegister { .. });
    Some(match symptom(finding).filter(|_| adds_something) {
        Some(symptom) => format!("{verdict}; {symptom}"),
        None => verdict,
    })
}

/// The unwinder's rule, if that is not the table's.
fn own_rule(blame: &Blame) -> Option<&String> {
    blame.unwinder_rule.as_ref().filter(|_| blame.unwinder_rule != blame.table_rule)
}

fn of_table(table: &TableDiagnosis, blame: &Blame) -> String {
    let frame = &blame.frame;
    let mistake = match table {
        TableDiagnosis::Right => {
            return format!("the table is right at {frame}, and the unwinder is not");
        }
        TableDiagnosis::Missing => return format!("the table is missing for {frame}"),
        TableDiagnosis::Redirected => {
            return format!(
                "the table is right at {frame}, but the program has replaced the return address"
            );
        }
        TableDiagnosis::OutOfReach => {
            return format!(
                "the table at {frame} points to memory that this sampler does not keep"
            );
        }
        TableDiagnosis::Unusable { reason } => {
            return format!("the table cannot be used at {frame}: {reason}");
        }
        TableDiagnosis::BeyondFormat { reason } => {
            return format!("the format cannot describe {frame}: {reason}");
        }
        TableDiagnosis::WrongCfa { cfa } => {
            let place = |cfa: &Option<i64>| {
                cfa.map_or("outside the stack".into(), |distance| format!("sp{distance:+}"))
            };
            format!("its CFA is {}, and the true one is {}", place(cfa), place(&blame.caller_sp))
        }
        TableDiagnosis::WrongReturnAddress => "the return address is not where it says".into(),
        TableDiagnosis::NoEnd => {
            "it neither ends this stack nor leads to the one that it came from".into()
        }
        TableDiagnosis::UndeclaredSignature => "the return address is signed".into(),
        TableDiagnosis::WrongRegister { register } => {
            format!("the caller's {register} is not where it says")
        }
    };
    format!("the table is wrong at {frame}: {mistake}")
}

/// What can be said without knowing how the unwinder works.
fn symptom(finding: &Finding) -> Option<String> {
    if let Some(wrong) = &finding.register {
        let [_, answer] = finding.stacks();
        let frame = answer.get(wrong.index)?;
        let (register, expected) = (&wrong.register, &wrong.expected);
        let outcome = wrong.actual.as_ref().map(|actual| format!("recovered as {actual}"));
        let outcome = outcome.as_deref().unwrap_or("not recovered");
        return Some(format!("{register} in {frame} is {expected}, and was {outcome}"));
    }
    let (answered, truly) = misplaced_caller(finding)?;
    Some(format!("it puts the caller's stack at sp{answered:+}, not sp{truly:+}"))
}

/// The answer's and the true distance to the caller's stack pointer, if they differ.
fn misplaced_caller(finding: &Finding) -> Option<(i64, i64)> {
    let blame = finding.blame.as_ref()?;
    blame.answered_caller_sp.zip(blame.caller_sp).filter(|(answered, truly)| answered != truly)
}
