//! `stepwind list`.

use clap::{Args, ValueEnum};
use stepwind_emu::render::{Page, Table, Tone};
use stepwind_scenarios::{BUILT_IN_UNWINDERS, files::Shelf, recipe::Recipe};

use super::Status;
use crate::{console, error::Error};

/// List the built-in scenarios, engines, unwinders and recipes
#[derive(Args)]
pub struct List {
    /// List only these
    #[arg(value_enum)]
    what: Option<What>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum What {
    Scenarios,
    Engines,
    Unwinders,
    Recipes,
}

impl List {
    pub fn run(self) -> Result<Status, Error> {
        let mut page = Page::new();
        let is_wanted = |what| self.what.is_none_or(|wanted| wanted == what);
        let shelves = [
            (What::Scenarios, "Scenarios", Shelf::Library),
            (What::Engines, "Engines", Shelf::Engines),
        ];
        for (_, title, shelf) in shelves.into_iter().filter(|shelf| is_wanted(shelf.0)) {
            for files in shelf.files().chunk_by(|a, b| a.path().parent() == b.path().parent()) {
                let folder = files[0].path().parent().filter(|path| !path.as_os_str().is_empty());
                let folder = folder.map(|path| format!(" in {}", path.display()));
                let rows = files.iter().map(|file| Ok((file.name(), file.description()?)));
                let rows = rows.collect::<Result<Vec<_>, Error>>()?;
                section(&mut page, &format!("{title}{}", folder.unwrap_or_default()), rows);
            }
        }
        if is_wanted(What::Unwinders) {
            section(&mut page, "Unwinders", BUILT_IN_UNWINDERS.iter().copied());
        }
        if is_wanted(What::Recipes) {
            let recipes = Recipe::built_in()?;
            for (title, is_engine) in
                [("Recipes for --adapter", false), ("Recipes for --real-engine", true)]
            {
                let recipes = recipes.iter().filter(|recipe| recipe.is_engine() == is_engine);
                section(
                    &mut page,
                    title,
                    recipes.map(|recipe| (recipe.name(), recipe.description())),
                );
            }
        }
        console::print_page(&page)?;
        Ok(Status::AsExpected)
    }
}

/// One line for each name, with the first sentence of its description.
fn section<'a>(
    page: &mut Page,
    title: &str,
    rows: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>,
) {
    let mut table = Table::new();
    for (name, description) in rows {
        let text = description.as_ref().split_whitespace().collect::<Vec<_>>().join(" ");
        let sentence = text.split_inclusive(". ").next().unwrap_or_default();
        table.row([Tone::Command.of(name), sentence.into()]);
    }
    page.gap();
    page.line(Tone::Strong.of(title));
    page.nest(2, table.into_page());
}
