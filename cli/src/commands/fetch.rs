//! `stepwind fetch`.

use std::path::PathBuf;

use clap::Args;
use stepwind_scenarios::recipe::{Recipe, own_architecture};
use unwind_core::Arch;

use super::Status;
use crate::{console, error::Error};

/// Unpack the Debian packages of a real engine or an adapter into a root of their own
///
/// It installs nothing, and needs no privileges.
#[derive(Args)]
pub struct Fetch {
    /// Built-in recipes, as `stepwind list` names them, or recipe files
    #[arg(value_name = "RECIPE", required = true)]
    recipes: Vec<String>,
    /// x86_64 or aarch64 (repeatable) [default: this machine's]
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<Arch>,
    /// The folder to make [default: one in the user's cache, where other commands look]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// A mirror of Debian [default: the one that apt uses]
    #[arg(long, value_name = "URL")]
    mirror: Option<String>,
}

impl Fetch {
    pub fn run(mut self) -> Result<Status, Error> {
        let recipes = self.recipes.iter().map(|name| Recipe::find(name));
        let recipes = recipes.collect::<Result<Vec<_>, _>>()?;
        if self.arch.is_empty() {
            self.arch.push(own_architecture().ok_or("name an architecture with --arch")?);
        }
        if self.root.is_some() && recipes.len() * self.arch.len() > 1 {
            return Err("--root is for one recipe and one architecture".into());
        }
        for recipe in &recipes {
            for &arch in &self.arch {
                let root = recipe.fetch(arch, self.root.as_deref(), self.mirror.as_deref())?;
                console::print(&format!(
                    "Fetched {} for {arch} into {}.\n",
                    recipe.name(),
                    root.display()
                ))?;
            }
        }
        Ok(Status::AsExpected)
    }
}
