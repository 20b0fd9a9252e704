//! `stepwind new`.

use std::{fs::File, io::Write, path::PathBuf};

use clap::Args;
use stepwind_emu::render::{Line, Page, Tone};
use stepwind_scenarios::files::{BuiltIn, Shelf};

use super::Status;
use crate::{choices::quoted, console, error::Error};

/// Start a scenario: a commented example, or a copy of a built-in scenario or engine
#[derive(Args)]
pub struct New {
    /// The file to create, with `.yaml` added if it has no such ending [default: standard output]
    path: Option<PathBuf>,
    /// The built-in scenario or engine to copy
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
}

impl New {
    pub fn run(self) -> Result<Status, Error> {
        let original = self.from.as_deref().map(BuiltIn::named).transpose()?;
        let text = original.map_or(Ok(include_str!("new.yaml").into()), |file| file.text())?;
        let Some(mut path) = self.path else {
            return console::print(&text).map(|()| Status::AsExpected);
        };
        if path.is_dir() {
            return Err(console::cannot("create", &path, "it is a folder"));
        }
        if !path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml") {
            path.as_mut_os_string().push(".yaml");
        }
        let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|cause| console::cannot("create", &path, cause))?;

        let is_engine = original.is_some_and(|file| file.shelf() == Shelf::Engines);
        let flag = if is_engine { "--engine " } else { "" };
        let next = format!("stepwind check {flag}{}", quoted(&path.to_string_lossy()));
        let mut page = Page::new();
        page.line(
            Line::from(format!("Wrote {}. Next: ", path.display())).then(Tone::Command, next),
        );
        console::print_page(&page)?;
        Ok(Status::AsExpected)
    }
}
