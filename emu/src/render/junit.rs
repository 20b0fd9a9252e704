//! JUnit XML, which CI systems show as a list of tests.

use super::{Text, group::grouped_by};
use crate::{
    model::{Run, report::Warning},
    page::escape::markup,
};

/// The name of the suite of warnings.
const WARNINGS: &str = "(warnings)";

/// One suite for each program, and one case for each run. An unwinder that is not as expected is a
/// failure, and a run that cannot be trusted is an error; both carry their part of the text report.
///
/// Warnings are a last suite, of cases that are skipped, or with [`Text::strict`] are errors.
pub fn junit(text: &Text<'_>) -> String {
    let runs = &text.report.runs;
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    let warnings = (text.report.warnings.len(), text.strict);
    xml += &format!("<testsuites name=\"stepwind\" {}>\n", counts(runs.iter(), warnings));
    for suite in grouped_by(runs.iter().enumerate(), |(_, run)| run.name.clone()) {
        let name = markup(&suite[0].1.name);
        let counts = counts(suite.iter().map(|r| r.1), (0, false));
        xml += &format!("  <testsuite name=\"{name}\" {counts}>\n");
        for (index, run) in suite {
            let case = markup(&run.settings());
            xml += &format!("    <testcase classname=\"{name}\" name=\"{case}\"");
            if run.as_expected {
                xml += "/>\n";
                continue;
            }
            let (element, message, body) = match &run.error {
                Some(error) => ("error", error.lines().next().unwrap_or_default(), error.clone()),
                None => ("failure", "the unwinder is not as expected", text.run(index).to_string()),
            };
            let (message, body) = (markup(message), markup(&body));
            xml += &format!(">\n      <{element} message=\"{message}\">{body}</{element}>\n");
            xml += "    </testcase>\n";
        }
        xml += "  </testsuite>\n";
    }
    if warnings.0 > 0 {
        xml += &format!("  <testsuite name=\"{WARNINGS}\" {}>\n", counts([].iter(), warnings));
        xml.extend(text.report.warnings.iter().map(|warning| warning_case(warning, text.strict)));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn warning_case(warning: &Warning, strict: bool) -> String {
    let element = if strict { "error" } else { "skipped" };
    let place = warning.place().unwrap_or("command line".into());
    let name = markup(&format!("{place}: {}", warning.message));
    let (message, body) = (markup(&warning.message), markup(&warning.to_string()));
    format!(
        "    <testcase classname=\"{WARNINGS}\" name=\"{name}\">\n      \
         <{element} message=\"{message}\">{body}</{element}>\n    </testcase>\n"
    )
}

fn counts<'a>(
    runs: impl Iterator<Item = &'a Run> + Clone,
    (warnings, strict): (usize, bool),
) -> String {
    let (refused, skipped) = if strict { (warnings, 0) } else { (0, warnings) };
    let errors = runs.clone().filter(|run| run.error.is_some()).count() + refused;
    let failures = runs.clone().filter(|run| !run.as_expected && run.error.is_none()).count();
    let skipped = if skipped > 0 { format!(" skipped=\"{skipped}\"") } else { String::new() };
    let tests = runs.count() + warnings;
    format!("tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\"{skipped}")
}
