//! One self-contained page: the report, and for each run a timeline of verdicts over a flame chart
//! of the true stack.
//!
//! The script gets the [`Index`], and a [`Timeline`] for each program, which it parses when one of
//! its runs is shown. A line is tone, text, tone, text... In a timeline, repeated things are indices
//! and what each stop has is in stretches, as length, first, length, first...
//!
//! ```text
//! words       every distinct tone and text of its explanations
//! lines       every distinct line of them, as words
//! texts       every distinct function and instruction
//! sites       [function, offset, instruction]
//! stops       each stop's site, in stretches that count upwards
//! start       the stop at which the page opens, if one was asked for
//! flames      for each view of the true stack:
//!   frames    [name, class, its line in a stack unless it is the pc's]
//!   nodes     the call tree from node 1 on, as parent, frame, parent, frame...
//!   stacks    each stop's node, in stretches
//! tracks      for each run:
//!   flame     its view
//!   marks     each stop's verdict times two, plus one if it is not expected, in stretches
//!   findings  [example stop, how many stops]
//!   pages     [stop, site, node, mark, whether in full, lines in stretches] for the stops that are explained
//! ```

use serde::Serialize;
use unwind_core::{Arch, Os};

use super::Text;
use crate::{
    inspect::Timeline,
    model::{Report, Sampler, Verdict},
    page::{Page, escape::printable},
};

const SCRIPT: &str = concat!(
    include_str!("dom.js"),
    include_str!("recording.js"),
    include_str!("charts.js"),
    include_str!("stop.js"),
    include_str!("runs.js"),
    include_str!("address.js"),
    include_str!("controls.js"),
);

type Lines = Vec<Vec<String>>;

/// What the terminal says, and the runs.
#[derive(Serialize)]
struct Index<'a> {
    verdicts: [Verdict; Verdict::ALL.len()],
    conclusion: Lines,
    complaints: Lines,
    results: Lines,
    runs: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    arch: Arch,
    os: Os,
    unwinder: &'a str,
    sampler: Sampler,
    title: [String; 2],
    status: &'static str,
    /// Why it fails, other than by its findings.
    reasons: Lines,
    stops: u64,
    command: Option<String>,
    /// The indices of its timeline and of its track there.
    track: Option<[usize; 2]>,
}

/// The page for these programs. It loads nothing from anywhere else.
pub fn html(timelines: &[Timeline]) -> String {
    let report = Report::new(timelines.iter().flat_map(Timeline::runs).cloned().collect());
    let with_commands = timelines.iter().take_while(|t| t.commands.len() == t.runs().len());
    let commands: Vec<_> = with_commands.flat_map(|timeline| timeline.commands.clone()).collect();
    Text::new(&report).explained_by(&commands).html(timelines)
}

impl Text<'_> {
    /// The report as an HTML page that loads nothing from anywhere else. `timelines` are those of
    /// any of its programs, in its order.
    pub fn html(&self, timelines: &[Timeline]) -> String {
        let mut summary = Page::new();
        summary.line(self.last_line());
        let mut complaints = self.errors();
        complaints.section(self.warnings());
        let mut data = element(
            "index",
            &Index {
                verdicts: Verdict::ALL,
                conclusion: lines(&summary),
                complaints: lines(&complaints),
                results: lines(&self.results()),
                runs: self.entries(timelines),
            },
        );
        data.extend(timelines.iter().zip(0..).map(|(t, n)| element(&format!("program-{n}"), t)));
        include_str!("page.html")
            .replacen("/*STYLE*/", include_str!("page.css"), 1)
            .replacen("/*SCRIPT*/", SCRIPT, 1)
            .replacen("<!--DATA-->", &data, 1)
    }

    fn entries(&self, timelines: &[Timeline]) -> Vec<Entry<'_>> {
        let recorded = timelines.iter().enumerate().filter(|(_, timeline)| !timeline.is_empty());
        let mut tracks = recorded
            .flat_map(|(n, timeline)| {
                timeline.runs().iter().zip(0..).map(move |(r, t)| (r, [n, t]))
            })
            .peekable();
        let entries = self.report.runs.iter().enumerate().map(|(index, run)| Entry {
            name: &run.name,
            arch: run.arch,
            os: run.os,
            unwinder: &run.unwinder,
            sampler: run.sampler,
            title: [printable(&run.name), printable(&run.settings())],
            status: match (&run.error, run.as_expected) {
                (Some(_), _) => "error",
                (None, false) => "FAIL",
                (None, true) => "ok",
            },
            reasons: lines(&match &run.error {
                Some(_) => Text::new(&Report::new(vec![run.clone()])).errors(),
                None => self.unmet(index),
            }),
            stops: run.stops,
            command: self.explain.get(index).map(|command| printable(command)),
            track: tracks.next_if(|track| track.0 == run).map(|track| track.1),
        });
        entries.collect()
    }
}

fn lines(page: &Page) -> Lines {
    page.tagged_lines().collect()
}

fn element(id: &str, data: &impl Serialize) -> String {
    let json = serde_json::to_string(data).expect("the data has only string keys");
    // Without a `<`, no name can end the element.
    let json = json.replace('<', "\\u003c");
    format!("<script id=\"{id}\" type=\"application/json\">{json}</script>\n")
}
