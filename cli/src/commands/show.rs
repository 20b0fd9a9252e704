//! `stepwind show`.

use std::path::PathBuf;

use clap::Args;
use stepwind_emu::render::{Page, Tone};
use stepwind_scenarios::{
    engine::Engine,
    files::{BuiltIn, Document, Shelf},
    inspect::frame_diagrams,
    suite::Selection,
    yaml::Target,
};
use unwind_core::Arch;

use super::Status;
use crate::{choices::Program, console, error::Error, inputs::one_case};

/// Print a scenario's code, with its regions and marks, and the slots of its frames
///
/// A scenario with several targets is built for the first.
#[derive(Args)]
pub struct Show {
    /// A scenario, an engine, a binary or a built-in name
    path: PathBuf,
    /// Show only this function or kind of frame (repeatable)
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// Print the YAML of a built-in scenario or engine instead
    #[arg(long, conflicts_with = "function")]
    source: bool,
    #[command(flatten)]
    program: Program,
}

impl Show {
    pub fn run(self) -> Result<Status, Error> {
        let name = self.path.to_string_lossy();
        if self.source {
            return console::print(&BuiltIn::named(&name)?.text()?).map(|()| Status::AsExpected);
        }
        let selection = self.program.selection()?;
        let page = match Document::find(Shelf::Engines, &name) {
            Ok(engine) if engine.is_engine() => self.engine(&engine, &selection)?,
            _ => {
                let case = one_case(&self.path, selection)?;
                let compiled = case.compile()?;
                let mut page = Page::new();
                page.line(Tone::Strong.of(format!("{} on {}", case.name(), case.target())));
                page.paragraph("", &compiled.scenario.description);
                page.section(compiled.show(&self.function)?);
                page
            }
        };
        console::print_page(&page)?;
        Ok(Status::AsExpected)
    }

    fn engine(&self, file: &Document, selection: &Selection) -> Result<Page, Error> {
        let arch = selection.archs.first().copied().unwrap_or(Arch::X86_64);
        let os = selection.systems.first().copied().unwrap_or_default();
        let engine: Engine = file.tree(Target { arch, os })?.read()?;
        engine.validate(Target { arch, os })?;
        let kinds: Result<Vec<_>, _> = match &self.function[..] {
            [] => Ok(engine.kinds().collect()),
            names => names.iter().map(|name| engine.kind(&name.clone().into())).collect(),
        };
        let mut page = Page::new();
        page.paragraph("", &engine.description);
        page.section(frame_diagrams(&engine, kinds?, arch)?);
        Ok(page)
    }
}
