//! JUnit XML, which CI systems show as a list of tests.

use super::{Text, group::grouped_by};
use crate::{model::Run, page::escape::markup};

/// One suite for each program, and one case for each run. An unwinder that is not as expected is a
/// failure, and a run that cannot be trusted is an error; both carry their part of the text report.
pub fn junit(text: &Text<'_>) -> String {
    let runs = &text.report.runs;
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += &format!("<testsuites name=\"stepwind\" {}>\n", counts(runs.iter()));
    for suite in grouped_by(runs.iter().enumerate(), |(_, run)| run.name.clone()) {
        let name = markup(&suite[0].1.name);
        xml += &format!("  <testsuite name=\"{name}\" {}>\n", counts(suite.iter().map(|r| r.1)));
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
    xml + "</testsuites>\n"
}

fn counts<'a>(runs: impl Iterator<Item = &'a Run> + Clone) -> String {
    let errors = runs.clone().filter(|run| run.error.is_some()).count();
    let failures = runs.clone().filter(|run| !run.as_expected && run.error.is_none()).count();
    format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\"", runs.count())
}
