//! The faults that a program is known to have, as a file that a reviewer can read.

use std::{
    collections::BTreeMap,
    fmt::{self, Display},
    str::FromStr,
};

use super::{
    Finding, Report, Run, Verdict,
    report::{Cause, Identity},
};

const HEADER: &str = Baseline::HEADER;
const VERSION: &str = "1";
const COLUMNS: &str = "module | function | region | verdict | frames | table";
const PROGRAM: &str = "(program)";
const NOTHING: &str = "-";

/// Causes that pass, whatever the expectation is. It parses from text and displays as text:
///
/// ```text
/// stepwind baseline 1
///
/// [dwarf on x86_64 linux]
/// (program) | (plt) | - | truncated | loses the rest | no table
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    /// By unwinder, target and sampler.
    sections: BTreeMap<String, Causes>,
}

pub(crate) type Causes = BTreeMap<Identity, Cause>;

/// Why a text is not a [`Baseline`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct BaselineError {
    line: usize,
    problem: String,
}

impl Baseline {
    /// How the first line starts. The format's version follows.
    pub const HEADER: &str = "stepwind baseline";

    /// Takes in every unexpected fault of `report`, whose findings are expected from then on.
    pub fn adopt(report: &mut Report) -> Self {
        let mut baseline = Self::default();
        for run in report.runs.iter_mut().filter(|run| run.error.is_none()) {
            let settings = run.settings();
            for cause in run.causes.iter_mut().filter(|cause| cause.unexpected > 0) {
                cause.unexpected = 0;
                baseline.add(&settings, cause.clone());
            }
            for finding in run.findings.iter_mut().filter(|finding| !finding.is_expected()) {
                finding.unexpected = 0;
                Self::attribute(finding);
            }
            run.as_expected = run.absent_faults.is_empty();
        }
        baseline
    }

    /// The faults that failed `report` and that it lacks, or `None` if there are none.
    pub fn lacks(&self, report: &Report) -> Option<impl Display + use<>> {
        let mut new = Self::default();
        for run in report.runs.iter().filter(|run| run.error.is_none()) {
            let listed = self.causes(run);
            let is_new = |cause: &&Cause| {
                cause.unexpected > 0 && !listed.is_some_and(|it| covers(it, cause))
            };
            run.causes.iter().filter(is_new).for_each(|c| new.add(&run.settings(), c.clone()));
        }
        new.listing()
    }

    /// Its faults that no run of `report` had, or `None` if there are none. A run that was cut
    /// short, or has left repeats out, says nothing of the faults that it lacks.
    pub fn outlasts(&self, report: &Report) -> Option<impl Display + use<>> {
        let mut gone = self.clone();
        for run in &report.runs {
            if let Some(listed) = gone.sections.get_mut(&run.settings()) {
                run.causes.iter().for_each(|cause| drop(listed.remove(&cause.identity())));
            }
        }
        let is_whole = !report.has_errors() && report.runs.iter().all(|run| run.repeats == 0);
        gone.listing().filter(|_| is_whole)
    }

    pub(crate) fn causes(&self, run: &Run) -> Option<&Causes> {
        self.sections.get(&run.settings())
    }

    /// Says in `finding` that a baseline accounts for it.
    pub(crate) fn attribute(finding: &mut Finding) {
        finding.fault = Some("baseline".into());
        (finding.reason, finding.too_long) = (Some("It is in the baseline.".into()), None);
    }

    fn add(&mut self, settings: &str, cause: Cause) {
        self.sections.entry(settings.into()).or_default().entry(cause.identity()).or_insert(cause);
    }

    fn listing(&self) -> Option<String> {
        let section = |(settings, causes): (&String, &Causes)| {
            let mut lines: Vec<_> = causes.values().map(line).collect();
            lines.sort();
            (!lines.is_empty()).then(|| format!("[{settings}]\n{}", lines.concat()))
        };
        let sections: Vec<_> = self.sections.iter().filter_map(section).collect();
        (!sections.is_empty()).then(|| sections.join("\n"))
    }
}

/// Whether `cause` is among the `listed`. Which flaw of a library's table breaks a walk depends on
/// how its callers were built, so there any flaw in the same place counts.
pub(crate) fn covers(listed: &Causes, cause: &Cause) -> bool {
    let is_flawed_library = |it: &Cause| it.module.is_some() && it.table.is_some();
    listed.contains_key(&cause.identity())
        || is_flawed_library(cause)
            && listed.values().any(|it| is_flawed_library(it) && it.place() == cause.place())
}

fn line(cause: &Cause) -> String {
    let Cause { function, verdict, frames, .. } = cause;
    let module = cause.module.as_deref().unwrap_or(PROGRAM);
    let [region, table] = [&cause.region, &cause.table].map(|it| it.as_deref().unwrap_or(NOTHING));
    format!("{module} | {function} | {region} | {verdict} | {frames} | {table}\n")
}

/// Only the function may have a bar in it, as `operator|` has.
fn cause(line: &str) -> Result<Cause, String> {
    let (module, rest) = line.split_once('|').unwrap_or_default();
    let fields: Vec<_> = rest.rsplitn(5, '|').map(str::trim).collect();
    let [table, frames, verdict, region, function] = fields[..] else {
        return Err(format!("a fault has six fields: {COLUMNS}"));
    };
    let is_named = |known: &Verdict| known.is_inexact() && known.name() == verdict;
    let verdict = Verdict::ALL.into_iter().find(is_named).ok_or_else(|| {
        format!("`{verdict}` is none of `truncated`, `skipped`, `wrong`, `declined` and `crashed`")
    })?;
    let unless = |field: &str, absent| (field != absent).then(|| field.to_owned());
    Ok(Cause {
        module: unless(module.trim(), PROGRAM),
        region: unless(region, NOTHING),
        table: unless(table, NOTHING),
        ..Cause::new(function.into(), verdict, frames.into())
    })
}

impl Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER} {VERSION}\n# {COLUMNS}")?;
        self.listing().iter().try_for_each(|listing| write!(f, "\n{listing}"))
    }
}

impl FromStr for Baseline {
    type Err = BaselineError;

    fn from_str(text: &str) -> Result<Self, BaselineError> {
        let lines = (1..).zip(text.lines().map(str::trim));
        let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let (line, first) = lines.next().unwrap_or((1, ""));
        let problem = match first.strip_prefix(HEADER).map(str::trim) {
            Some(VERSION) => None,
            Some(other) => Some(format!("its version is `{other}`, not {VERSION}")),
            None => Some(format!("a baseline starts with `{HEADER} {VERSION}`")),
        };
        problem.map_or(Ok(()), |problem| Err(BaselineError { line, problem }))?;

        let (mut baseline, mut section) = (Self::default(), None);
        for (line, text) in lines {
            let fail = |problem: &str| BaselineError { line, problem: problem.into() };
            let heading = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            if ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|m| text.starts_with(m)) {
                return Err(fail("a merge has left a conflict here"));
            } else if heading.is_some() {
                section = heading;
            } else {
                let cause = cause(text).map_err(|problem| fail(&problem))?;
                let misplaced = || fail("a heading such as `[dwarf on x86_64 linux]` comes first");
                baseline.add(section.ok_or_else(misplaced)?, cause);
            }
        }
        Ok(baseline)
    }
}
