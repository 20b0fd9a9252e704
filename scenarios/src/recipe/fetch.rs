//! Unpacks a recipe's Debian packages into a root of their own. It needs no privileges, since apt is
//! given its own sources, lists and cache, and installs nothing.

use std::{
    ffi::OsString,
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use unwind_core::Arch;

use super::{Debian, Recipe, cannot_write, draft, run};
use crate::Error;

/// It lists a root's packages, and shows that the folder may be replaced.
const CONTENTS: &str = "stepwind-packages.txt";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

impl Recipe {
    /// Fetches its packages into `root`, or else to where other commands look for them, and gives
    /// that folder. The default `mirror` is the one that this machine's apt uses.
    pub fn fetch(
        &self,
        arch: Arch,
        root: Option<&Path>,
        mirror: Option<&str>,
    ) -> Result<PathBuf, Error> {
        let Some(debian) = &self.keys(arch).debian else {
            return Err(Error::new(format!("`{}` lists no packages to fetch", self.name())));
        };
        let root = match root {
            Some(root) => std::path::absolute(root).map_err(|cause| cannot_write(root, &cause))?,
            None => debian.usual_root(arch)?,
        };
        let is_empty = fs::read_dir(&root).is_ok_and(|mut names| names.next().is_none());
        if root
            .symlink_metadata()
            .is_ok_and(|it| !it.is_dir() || !is_empty && !root.join(CONTENTS).is_file())
        {
            let root = root.display();
            return Err(Error::new(format!(
                "`{root}` is in the way: it is no root that was fetched before"
            )));
        }
        let (state, tree) = (draft(&root)?, draft(&root)?);
        let failed =
            |said| Error::new(format!("cannot fetch `{}` for {arch}:\n{said}", self.name()));
        let mirror =
            mirror.map_or_else(usual_mirror, |mirror| Ok(mirror.into())).map_err(failed)?;
        let files = download(debian, arch, &mirror, state.path()).map_err(failed)?;
        for file in &files {
            run(Command::new("dpkg-deb").arg("--extract").arg(file).arg(tree.path()))
                .map_err(failed)?;
        }
        finish(tree.path(), &files, &root, state.path())
            .map_err(|cause| cannot_write(&root, &cause))?;
        Ok(root)
    }
}

fn usual_mirror() -> Result<String, String> {
    let list = ["indextargets", "--no-release-info", "--format", "$(REPO_URI)"];
    let mirrors = run(Command::new("apt-get").args(list))?;
    let mirror = mirrors.lines().find(|uri| uri.trim_end_matches('/').ends_with("/debian"));
    mirror
        .map(String::from)
        .ok_or("apt uses no mirror of Debian here: name one with --mirror".into())
}

fn download(
    debian: &Debian,
    arch: Arch,
    mirror: &str,
    state: &Path,
) -> Result<Vec<PathBuf>, String> {
    let is_word = |text: &str| !text.is_empty() && !text.contains(char::is_whitespace);
    if let Some(text) = [mirror, &debian.suite].into_iter().find(|text| !is_word(text)) {
        return Err(format!("`{text}` is no mirror or suite"));
    }
    let source = format!("deb [signed-by={KEYRING}] {mirror} {} main\n", debian.suite);
    let folders = ["lists/partial", "cache", "none", "packages"];
    folders
        .into_iter()
        .try_for_each(|folder| fs::create_dir_all(state.join(folder)))
        .and_then(|()| fs::write(state.join("sources.list"), source))
        .and_then(|()| fs::write(state.join("status"), ""))
        .map_err(|cause| cause.to_string())?;
    let apt = || {
        let mut apt = Command::new("apt-get");
        for (option, name) in [
            ("Dir::Etc::sourcelist", "sources.list"),
            ("Dir::Etc::sourceparts", "none"),
            ("Dir::State::lists", "lists"),
            ("Dir::State::status", "status"),
            ("Dir::Cache", "cache"),
        ] {
            apt.arg("-o").arg([OsString::from(option), state.join(name).into()].join("=".as_ref()));
        }
        let name = if arch == Arch::X86_64 { "amd64" } else { "arm64" };
        apt.args(["Architecture", "Architectures"].map(|option| format!("-oAPT::{option}={name}")));
        apt.arg("-qq").current_dir(state.join("packages"));
        apt
    };
    run(apt().args(["update", "--error-on=any"]))?;
    run(apt().args(["download", "--"]).args(&debian.packages))?;
    let files =
        fs::read_dir(state.join("packages")).and_then(|all| all.map(|it| Ok(it?.path())).collect());
    let mut files: Vec<_> = files.map_err(|cause: io::Error| cause.to_string())?;
    files.sort();
    Ok(files)
}

/// Puts `tree` in the place of `root`. What was there goes into `bin`.
fn finish(tree: &Path, packages: &[PathBuf], root: &Path, bin: &Path) -> io::Result<()> {
    // In a real system another package makes these links.
    for name in ["bin", "lib", "lib64"] {
        if !tree.join(name).exists() && tree.join("usr").join(name).exists() {
            symlink(format!("usr/{name}"), tree.join(name))?;
        }
    }
    let line = |file: &PathBuf| format!("{}\n", file.file_stem().unwrap_or_default().display());
    fs::write(tree.join(CONTENTS), packages.iter().map(line).collect::<String>())?;
    if root.exists() {
        fs::rename(root, bin.join("replaced"))?;
    }
    fs::rename(tree, root)
}
