//! Finds the program of a [`Launch`], and refuses one that cannot be started.

use std::{
    env,
    fs::{self, File},
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{Component, Path, PathBuf},
};

use goblin::elf::{
    Elf,
    header::{ET_DYN, ET_EXEC},
};
use unwind_core::{Arch, Os, Process};

use crate::{
    linux,
    load::{Binary, Format, LoadError},
    model::{Launch, Program, is_same_file},
};

/// Where a name with no slash is looked for inside a root.
const FOLDERS_IN_ROOT: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

pub(super) fn refuse<T>(why: impl Into<String>) -> Result<T, LoadError> {
    Err(LoadError::Launch(why.into()))
}

pub(super) fn folder(what: &str, path: &Path) -> Result<PathBuf, LoadError> {
    match fs::read_dir(path).and_then(|_| fs::canonicalize(path)) {
        Ok(path) => Ok(path),
        Err(cause) => refuse(format!("cannot use `{}` as {what}: {cause}", path.display())),
    }
}

impl Launch {
    /// The program, ready to be checked. An error leaves the program's name to the caller.
    pub fn load(&self) -> Result<Program, LoadError> {
        let mut launch = self.clone();
        launch.root = self.root.as_deref().map(|root| folder("the root", root)).transpose()?;
        launch.folder =
            Some(folder("the working folder", self.folder.as_deref().unwrap_or(".".as_ref()))?);
        launch.file = launch.find()?;
        let arch = architecture(&launch.file)?;
        launch.obstacle_to_native(arch).filter(|_| self.native).map_or(Ok(()), refuse)?;
        launch.check_words()?;
        launch.check_stdout()?;

        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        let mut program = Program::new(name, Process::new(arch, Os::Linux), 0);
        // A library that signs its return addresses may come at any time.
        program.signs_pointers = arch == Arch::Aarch64;
        (program.launch, program.is_binary) = (Some(launch), true);
        Ok(program)
    }

    /// An absolute path is tried inside the root first.
    fn find(&self) -> Result<PathBuf, LoadError> {
        let in_root = |path: &Path| linux::locate(self.root.as_ref()?, path);
        let given = self.folder.clone().unwrap_or_default().join(&self.program);
        // A link inside the root means what it does to the guest.
        let folders: Vec<_> = given.ancestors().skip(1).filter(|_| self.root.is_some()).collect();
        let as_guest = folders.into_iter().rev().find_map(|folder| {
            let inside = self.inside_root(&fs::canonicalize(folder).ok()?)?;
            Some(inside.join(given.strip_prefix(folder).ok()?))
        });
        // `..` may lead out of the root again before the path has met a link.
        let leaves = |path: &PathBuf| path.components().any(|part| part == Component::ParentDir);
        let is_outside =
            || fs::canonicalize(&given).is_ok_and(|file| self.inside_root(&file).is_none());
        let as_guest = as_guest.filter(|path| !(leaves(path) && is_outside()));
        let absolute = self.program.has_root().then(|| in_root(&self.program)).flatten();
        if let Some(file) = absolute.or_else(|| in_root(as_guest.as_ref()?)) {
            return Ok(file);
        }
        let is_bare = !self.program.as_os_str().as_encoded_bytes().contains(&b'/');
        // A file that is no program does not hide one of its name.
        let is_program =
            |file: &fs::Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
        let is_here = fs::metadata(&given).is_ok_and(|file| is_program(&file))
            || architecture(&given).is_ok();
        if !is_bare || is_here && as_guest.is_none() {
            return match as_guest {
                Some(_) if given.is_symlink() || given.exists() => {
                    refuse("the link leads to no file inside the root")
                }
                _ => Ok(fs::canonicalize(given)?),
            };
        }
        let (found, place) = match &self.root {
            Some(_) => {
                let mut folders = env::split_paths(FOLDERS_IN_ROOT);
                let found = folders.find_map(|folder| in_root(&folder.join(&self.program)));
                (found, format!("in the root's {FOLDERS_IN_ROOT}"))
            }
            None => {
                let path = env::var_os("PATH").unwrap_or_default();
                let mut files = env::split_paths(&path).map(|folder| folder.join(&self.program));
                (
                    files.find(|file| file.is_file()).map(fs::canonicalize).transpose()?,
                    "along PATH".into(),
                )
            }
        };
        found.or(Some(given).filter(|given| given.is_file() && as_guest.is_none())).map_or_else(
            || refuse(format!("there is no such program, in the working folder or {place}")),
            Ok,
        )
    }

    pub(super) fn check_words(&self) -> Result<(), LoadError> {
        if self
            .arguments
            .iter()
            .chain(&self.environment)
            .any(|word| word.as_encoded_bytes().contains(&0))
        {
            return refuse("an argument or a variable holds a NUL character");
        }
        let has_name =
            |word: &[u8]| word.iter().position(|&byte| byte == b'=').is_some_and(|at| at > 0);
        match self.environment.iter().find(|word| !has_name(word.as_encoded_bytes())) {
            Some(word) => {
                refuse(format!("`{}` in the environment is not NAME=VALUE", word.display()))
            }
            None => Ok(()),
        }
    }

    /// The output is saved when the run ends, which is too late to find that it cannot be.
    fn check_stdout(&self) -> Result<(), LoadError> {
        let Some(path) = &self.stdout else { return Ok(()) };
        let parent =
            path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(".".as_ref());
        let fault = if path.is_dir() {
            "it is a folder"
        } else if !parent.is_dir() || path.file_name().is_none() {
            "its folder does not exist"
        } else if is_same_file(path, &self.file) {
            "it is the program"
        } else {
            return Ok(());
        };
        refuse(format!("cannot save the output as `{}`: {fault}", path.display()))
    }
}

fn architecture(path: &Path) -> Result<Arch, LoadError> {
    if !path.is_file() {
        return refuse("it is not a regular file");
    }
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(256).read_to_end(&mut start))?;
    match (Format::of(&start), start.strip_prefix(b"#!")) {
        (Some(Format::Elf), _) => {}
        (Some(format), _) => {
            return refuse(format!("it is a {format} file, and only Linux programs can be run"));
        }
        (None, Some(line)) => {
            let line = String::from_utf8_lossy(line);
            let interpreter = line.lines().next().unwrap_or_default().trim();
            return refuse(format!(
                "`{}` is a script, for `{interpreter}`: run its interpreter, with the script as an argument",
                path.display()
            ));
        }
        (None, None) => return refuse("it is no ELF file. If it is a script, run its interpreter"),
    }
    let header = Elf::parse_header(&start)?;
    let arch = Binary::new("", start)?.architectures()[0];
    match (header.e_type, header.e_entry) {
        (ET_EXEC | ET_DYN, 1..) => Ok(arch),
        (ET_EXEC | ET_DYN, 0) => refuse("it is a library, and has no entry point"),
        _ => refuse("it is no executable: an object file has to be linked first"),
    }
}
