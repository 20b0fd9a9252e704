//! Adds a library to a program, and refuses one that the dynamic linker would pass over.

use std::{fs, path::Path};

use goblin::elf::{Elf, dynamic::DF_1_PIE, header::ET_DYN};
use unwind_core::Os;

use super::launch::{folder, refuse};
use crate::{
    load::{Binary, Carrier, Format, LoadError},
    model::{Launch, Program},
};

impl Program {
    /// Has the dynamic linker load a shared library first, as `LD_PRELOAD` does. The path is the
    /// host's. An error leaves the library's name to the caller.
    ///
    /// A scenario then runs inside a process that has the C library, and its code and its tables
    /// are that process's executable.
    pub fn preload(&mut self, library: impl AsRef<Path>) -> Result<(), LoadError> {
        let path = std::path::absolute(library)?;
        let arch = Binary::library_architecture(&path)?;
        if (arch, Os::Linux) != (self.process.arch, self.process.os) {
            let (arch_wanted, os) = (self.process.arch, self.process.os);
            return refuse(format!(
                "it is for {arch} linux, and `{}` is for {arch_wanted} {os}",
                self.name
            ));
        }
        let can_be_carried = !self.is_binary && Carrier::of(self).is_some();
        let launch = match &mut self.launch {
            Some(launch) if Binary::open(&launch.file)?.has_interpreter() => launch,
            None if can_be_carried => self.host(),
            Some(_) => {
                return refuse(format!(
                    "`{}` is linked statically: link the unwinder into it",
                    self.name
                ));
            }
            None => return refuse("only a scenario, or a program that is run, can load a library"),
        };
        let path = fs::canonicalize(path)?;
        if !launch.preload.contains(&path) {
            launch.preload.push(path);
        }
        Ok(())
    }

    /// Gives the process of a scenario that [preloads](Self::preload) a library its `/` and its
    /// environment. Any other program stays as it is.
    pub fn set_surroundings(
        &mut self,
        root: Option<&Path>,
        environment: &[String],
    ) -> Result<(), LoadError> {
        let Some(host) = &mut self.host else { return Ok(()) };
        host.root = root.map(|root| folder("the root", root)).transpose()?;
        host.environment = environment.iter().map(Into::into).collect();
        host.check_words()
    }

    fn host(&mut self) -> &mut Launch {
        self.host.get_or_insert_with(|| Launch {
            file: "/scenario".into(),
            ..Launch::new("scenario", [""; 0])
        })
    }
}

impl Binary {
    /// That of a shared library for Linux. Any other file is an error.
    pub fn library_architecture(path: &Path) -> Result<unwind_core::Arch, LoadError> {
        if !fs::metadata(path)?.is_file() {
            return refuse("it is not a regular file");
        }
        let binary = Self::open(path)?;
        let elf =
            (binary.format() == Format::Elf).then(|| Elf::parse(binary.bytes())).transpose()?;
        let is_library = |elf: Elf<'_>| {
            elf.header.e_type == ET_DYN
                && elf.dynamic.is_some_and(|it| it.info.flags_1 & DF_1_PIE == 0)
        };
        if !elf.is_some_and(is_library) {
            return refuse("it is no shared library for Linux: link it with `-shared -fPIC`");
        }
        Ok(binary.architectures()[0])
    }
}
