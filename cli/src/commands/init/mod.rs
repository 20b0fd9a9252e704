//! `stepwind init`.

mod files;
mod manifest;

use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::Args;
use stepwind_emu::{
    output,
    render::{Line, Page, Tone},
};

use self::manifest::{Manifest, Source};
use super::Status;
use crate::{choices::quoted, console, error::Error};

/// Set a crate up for `cargo test`, with a first scenario, an engine and a workflow
#[derive(Args)]
pub struct Init {
    /// The crate to add to. If it has no Cargo.toml, a crate is made there
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Depend on Stepwind at this URL [default: the checkout that this command was built from]
    #[arg(long, value_name = "URL")]
    git: Option<String>,
    /// The commit to use there
    #[arg(long, value_name = "COMMIT", requires = "git")]
    rev: Option<String>,
}

impl Init {
    pub fn run(self) -> Result<Status, Error> {
        let source = Source::of(self.git, self.rev)?;
        let mut files = files::of_crate()?;
        files.iter_mut().for_each(|(path, _)| *path = self.folder.join(&path));
        let folders = files::OWN_FOLDERS.map(|name| self.folder.join(name));
        let mut needed = files.iter().map(|(path, _)| path).chain(&folders);
        if let Some(path) = needed.find(|path| is_taken(path)) {
            let path = path.display();
            return Err(format!("`{path}` is there already, so nothing is written").into());
        }
        let manifest = Manifest::in_folder(&self.folder, &source)?;

        let mut page = Page::new();
        let ignored = manifest.is_new().then(|| (self.folder.join(".gitignore"), files::ignored()));
        for (path, text) in ignored.into_iter().chain([files::workflow(&self.folder)?]) {
            match is_taken(&path) {
                true => page.line(format!(
                    "Kept {} as it is, so check that it covers this crate",
                    shown(&path)
                )),
                false => files.push((path, text)),
            }
        }
        write_all(&files, &manifest)?;
        let verb = if manifest.is_new() { "Wrote" } else { "Added to" };
        page.line(format!("{verb} {}", shown(&manifest.path)));
        files.iter().for_each(|(path, _)| page.line(format!("Wrote {}", shown(path))));
        page.gap();
        if let Source::Checkout(path) = &source {
            page.line(format!(
                "Cargo.toml takes Stepwind from {path}. To share the crate, change that with \
                 `cargo add --dev stepwind-snapshots --git URL`."
            ));
        }
        let next = match self.folder == Path::new(".") {
            true => "cargo test".into(),
            false => format!("cd {} && cargo test", quoted(&self.folder.to_string_lossy())),
        };
        page.line(Line::from("Next: ").then(Tone::Command, next));
        console::print_page(&page)?;
        Ok(Status::AsExpected)
    }
}

/// If one fails the others go again, so that the command can be repeated.
fn write_all(files: &[(PathBuf, String)], manifest: &Manifest) -> Result<(), Error> {
    let mut made = Vec::new();
    let mut write = |(path, text): &(PathBuf, String)| {
        let folders = path.ancestors().skip(1).take_while(|it| !is_taken(it));
        let first = made.len();
        folders.for_each(|folder| made.insert(first, folder.to_owned()));
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        let written = folder.and_then(|()| output::create(path, text.as_bytes()));
        written.map(|()| made.push(path.clone())).map_err(|it| console::cannot("create", path, it))
    };
    files.iter().try_for_each(&mut write).and_then(|()| manifest.save()).inspect_err(|_| {
        for path in made.iter().rev() {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
        }
    })
}

/// A folder that is still to be made has no real path, but one of its parents has.
fn real_path(folder: &Path) -> Result<PathBuf, Error> {
    let whole = std::path::absolute(folder)?;
    let real = |it: &Path| Some(it.canonicalize().ok()?.join(whole.strip_prefix(it).ok()?));
    Ok(whole.ancestors().find_map(real).unwrap_or_else(|| whole.clone()))
}

/// A link to nothing takes a name too.
fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn shown(path: &Path) -> String {
    path.strip_prefix(".").unwrap_or(path).display().to_string()
}
