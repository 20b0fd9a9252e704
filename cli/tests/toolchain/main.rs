//! Output, as the programs that read it see it.

mod adapters;
mod browser;
#[path = "../cli/sandbox.rs"]
mod sandbox;

use std::process::Command;

use sandbox::{Outcome, Sandbox};

/// A name that would run as script, or break the document, if it were not kept as text.
const MARKUP: &str = "<!--<script><img src=x onerror=\"document.title='ran'\">&]]>";

#[test]
fn an_xml_parser_reads_names_back_from_junit() {
    let sandbox = Sandbox::new();
    sandbox.fixture("late-annotation.x86_64.elf", &format!("all/{MARKUP}\x01"));
    let report = sandbox.run("stepwind check all --entry top --format junit").exits(1);
    sandbox.write("report.xml", report.out);
    let script = "import sys, xml.etree.ElementTree as tree
case = tree.parse(sys.argv[1]).find('testsuite/testcase')
print(case.get('classname'), case.find('failure').text)";
    Outcome::of(Command::new("python3").args(["-c", script]).arg(sandbox.path("report.xml")))
        .exits(0)
        .prints(&format!("{MARKUP}\\u{{1}} FAIL {MARKUP}"));
}
