//! One test with its snapshot: a scenario or an engine, on one target.

use std::path::{Path, PathBuf};

use libtest_mimic::Failed;
use stepwind_emu::{
    Report, Run,
    render::{Text, layouts, verdicts},
    report::Design,
};
use stepwind_scenarios::{
    files::Shelf,
    suite::{Case, Suite},
};
use unwind_core::{Arch, Os};

use crate::Assertion;

pub struct Entry {
    subject: Subject,
    /// The snapshots mirror the scenarios' folders.
    folder: PathBuf,
    name: String,
    /// The architecture, with the system unless that is Linux: `aarch64-windows`.
    target: String,
}

enum Subject {
    Scenario(Case),
    Engine(Design),
}

impl Entry {
    /// `root` is the folder that `suite` was found in. The built-in library has none, and its engines
    /// are not the user's to review.
    pub fn all(suite: &Suite, root: Option<&Path>) -> Vec<Self> {
        let scenario = |case: &Case| {
            let path = match root {
                Some(root) => Path::new(case.reference()).strip_prefix(root).ok(),
                None => Shelf::Library.find(case.reference()).ok().map(|file| file.path()),
            };
            // Namesakes have their folders in their names already.
            let name = Path::new(case.name()).file_name().unwrap_or_default();
            Self {
                subject: Subject::Scenario(case.clone()),
                folder: path.and_then(Path::parent).map(Path::to_owned).unwrap_or_default(),
                name: name.to_string_lossy().into_owned(),
                target: target(case.target().arch, case.target().os),
            }
        };
        let engine = |design: Design| Self {
            folder: "engines".into(),
            name: design.name.clone(),
            target: target(design.arch, design.os),
            subject: Subject::Engine(design),
        };
        let engines = root.map(|_| suite.designs()).unwrap_or_default().into_iter().map(engine);
        engines.chain(suite.cases().iter().map(scenario)).collect()
    }

    pub fn test_name(&self) -> String {
        let path = self.folder.join(&self.name).join(&self.target);
        path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("::")
    }

    /// Its snapshot's path among the snapshots.
    pub fn file(&self) -> PathBuf {
        self.folder.join(self.snapshot_name() + ".snap")
    }

    /// The expectations come first, so a run that fails them never becomes a snapshot to accept.
    pub fn text(&self) -> Result<String, String> {
        let case = match &self.subject {
            Subject::Scenario(case) => case,
            Subject::Engine(design) => return Ok(layouts(design)),
        };
        let report = Report::new(case.run());
        if report.as_expected() {
            return Ok(verdicts(&report.runs));
        }
        let commands: Vec<_> = report.runs.iter().map(|run| explain(case, run)).collect();
        Err(format!("\n{}", Text::new(&report).explained_by(&commands).page()))
    }

    pub fn check(&self, snapshots: &Path, assertion: Assertion) -> Result<(), Failed> {
        let text = self.text()?;
        insta::with_settings!({
            snapshot_path => snapshots.join(&self.folder),
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, {
            assertion(&self.snapshot_name(), &text);
        });
        Ok(())
    }

    /// insta would replace a backslash by itself.
    fn snapshot_name(&self) -> String {
        format!("{}.{}", self.name, self.target).replace('\\', "__")
    }
}

fn target(arch: Arch, os: Os) -> String {
    if os == Os::default() { arch.to_string() } else { format!("{arch}-{os}") }
}

fn explain(case: &Case, run: &Run) -> String {
    let quoted = |word| shlex::try_quote(word).unwrap_or_default();
    let Run { arch, os, sampler, .. } = run;
    let (input, unwinder) = (quoted(case.reference()), quoted(&run.unwinder));
    format!(
        "stepwind explain {input} --arch {arch} --os {os} --unwinder {unwinder} --sampler {sampler}"
    )
}
