//! Builds what a recipe describes, and keeps it in the cache.

use std::{
    ffi::OsString,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::Command,
    sync::PoisonError,
    time::SystemTime,
};

use unwind_core::Arch;
use walkdir::WalkDir;

use super::{HEADER, Keys, Recipe, beside, cache, cannot_write, draft, own_architecture, run};
use crate::{Error, limits};

impl Recipe {
    /// Builds it against `root`, or else against this machine's own files, and gives the result.
    pub(crate) fn build(&self, arch: Arch, root: Option<&Path>) -> Result<PathBuf, Error> {
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = built.entry((arch, root.map(Path::to_owned)));
        entry.or_insert_with(|| self.build_once(arch, root)).clone()
    }

    fn build_once(&self, arch: Arch, root: Option<&Path>) -> Result<PathBuf, Error> {
        let keys = self.keys(arch);
        let mut sources = vec![(OsString::from("stepwind.h"), HEADER.as_bytes().to_vec())];
        for source in &keys.sources {
            let (location, origin) = (beside(source), &source.origin);
            let bytes =
                location.read(limits::FILE_BYTES + 1).map_err(|error| error.or_at(origin))?;
            if bytes.len() > limits::FILE_BYTES {
                return Err(Error::at(
                    origin,
                    "this file is too large for a source: list it under `paths`",
                ));
            }
            let name = location.path.file_name().unwrap_or_default();
            if sources.iter().any(|other| other.0 == name) {
                let name = name.display();
                return Err(Error::at(
                    origin,
                    format!("the build's folder already has a `{name}`"),
                ));
            }
            sources.push((name.into(), bytes));
        }
        let variables = variables(keys, arch, root)?;

        let mut hasher = DefaultHasher::new();
        (&keys.build, &sources, &variables).hash(&mut hasher);
        for path in keys.paths.values() {
            let entries = WalkDir::new(beside(path).path).follow_links(true).sort_by_file_name();
            entries.into_iter().flatten().for_each(|it| modified(it.path()).hash(&mut hasher));
        }
        root.map(modified).hash(&mut hasher);
        let folder =
            cache()?.join(format!("builds/{}-{arch}-{:016x}", self.name(), hasher.finish()));
        let name = if self.is_engine() {
            self.name().into()
        } else {
            format!("{}-adapter.so", self.name())
        };
        if folder.join(&name).is_file() {
            return Ok(folder.join(name));
        }

        let draft = draft(&folder)?;
        for (name, bytes) in sources {
            fs::write(draft.path().join(name), bytes)
                .map_err(|cause| cannot_write(&folder, &cause))?;
        }
        let (mut shell, out) = (Command::new("sh"), draft.path().join(&name));
        shell.args(["-ec", &keys.build]).current_dir(draft.path()).envs(variables).env("OUT", &out);
        run(&mut shell)
            .and_then(|_| out.is_file().then_some(()).ok_or("it has not written $OUT".into()))
            .map_err(|said| self.failure(&said, arch, keys.debian.is_some() && root.is_none()))?;
        match fs::rename(draft.path(), &folder) {
            // Another process may have built it meanwhile.
            Err(cause) if !folder.join(&name).is_file() => Err(cannot_write(&folder, &cause)),
            _ => Ok(folder.join(name)),
        }
    }

    fn failure(&self, said: &str, arch: Arch, lacks_packages: bool) -> Error {
        let name =
            self.document.paths().last().map_or(self.name().into(), |it| it.display().to_string());
        let hint = lacks_packages
            .then(|| format!("\nTo get its packages: stepwind fetch {name} --arch {arch}"));
        Error::new(format!("cannot build `{name}` for {arch}:\n{said}{}", hint.unwrap_or_default()))
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|it| it.modified()).ok()
}

fn variables(
    keys: &Keys,
    arch: Arch,
    root: Option<&Path>,
) -> Result<Vec<(String, OsString)>, Error> {
    let absolute = |path: &Path| {
        fs::canonicalize(path).map(OsString::from).map_err(|cause| Error::unreadable(path, &cause))
    };
    let triple = format!("{arch}-linux-gnu");
    let [cc, cxx] = match own_architecture() == Some(arch) {
        true => ["cc".into(), "c++".into()],
        false => [format!("{triple}-gcc"), format!("{triple}-g++")],
    };
    let usual = [("ARCH", arch.to_string()), ("TRIPLE", triple), ("CC", cc), ("CXX", cxx)];
    let usual = usual.map(|(name, value)| (name.to_owned(), value));
    let mut all: Vec<_> = usual
        .into_iter()
        .chain(keys.variables.clone())
        .map(|(name, value)| (name, value.into()))
        .collect();
    all.push(("ROOT".into(), root.map(absolute).transpose()?.unwrap_or_default()));
    for (name, path) in &keys.paths {
        all.push((
            name.clone(),
            absolute(&beside(path).path).map_err(|error| error.or_at(&path.origin))?,
        ));
    }
    Ok(all)
}
