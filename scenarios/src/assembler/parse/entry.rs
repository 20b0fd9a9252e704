//! A function starts at its first instruction. A compiler's file may hold others before it.

use super::{
    labels::{Labels, is_private},
    statements::{Fault, Statement},
};

/// Whether the text has a directive that only a compiler's file has.
pub(super) fn is_compiler_output(statements: &[Statement]) -> bool {
    let mut directives = statements.iter().filter_map(Statement::directive);
    directives.any(|(name, _)| [".section", ".ident", ".def"].contains(&name))
}

/// Refuses several functions, unless the first has the name that the scenario gives the text.
pub(super) fn check(statements: &[Statement], labels: &Labels<'_>) -> Result<(), Fault> {
    match functions(statements)[..] {
        [first, second, ..] if !labels.is_own(&first.text) => {
            let (line, first, second) = (second.line, &first.text, &second.text);
            let message = format!(
                "`{second}` is a second function, and this text would start with `{first}`: give \
                 each its own entry in `functions`"
            );
            Err((line, message))
        }
        _ => Ok(()),
    }
}

/// The labels that are declared to be functions, or that an unwind entry starts at.
fn functions(statements: &[Statement]) -> Vec<&Statement> {
    let (mut functions, mut declared, mut latest) = (Vec::new(), None, None);
    for statement in statements {
        match statement.directive() {
            Some((".type", operands)) if operands.ends_with("function") => {
                declared = operands.split(',').next().map(|name| name.trim().trim_matches('"'));
            }
            Some((".cfi_startproc" | ".seh_proc", _)) => functions.extend(latest.take()),
            Some(_) => {}
            None if !statement.is_label => latest = None,
            // The cold part of a function has a symbol and an entry of its own.
            None if is_private(&statement.text) || statement.text.contains(".cold") => {}
            None if declared == Some(&statement.text) => {
                functions.push(statement);
                latest = None;
            }
            None => latest = Some(statement),
        }
        latest = latest.filter(|label| label.section == statement.section);
    }
    functions
}
