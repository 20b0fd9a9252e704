//! Turns ELF, PE and Mach-O files into programs.
//!
//! Each format's reader fills in an `Image`: memory with its relocations applied, sections and
//! symbols. Function bounds, names and the choice of an entry are the same for every format.
//!
//! ```no_run
//! use stepwind_emu::load::Binary;
//!
//! let binary = Binary::open("libwork.so")?;
//! for &arch in binary.architectures() {
//!     let program = binary.load(arch, Some("run"), &[3])?;
//!     println!("{arch}: {} functions", program.functions.len());
//! }
//! # Ok::<(), stepwind_emu::load::LoadError>(())
//! ```

mod built_in;
mod carrier;
mod elf;
mod entry;
mod error;
mod format;
mod functions;
mod image;
mod macho;
mod names;
mod pe;
mod raw;
mod reader;
mod rehearsal;
pub(crate) mod root;
mod stand_ins;

use std::{fs::File, io::Read, ops::Range, path::Path};

pub(crate) use carrier::Carrier;
pub(crate) use elf::mapped::{Mapped, Mapping};
pub use error::LoadError;
pub use format::Format;
pub use raw::RawCode;
use unwind_core::Arch;

use crate::model::Program;

/// With the image's own limit, this keeps a run within 2 GB of address space.
pub(crate) const MAX_FILE_SIZE: u64 = 512 << 20;

/// An executable or a library, with code for one architecture or several.
#[derive(Clone)]
pub struct Binary {
    name: String,
    bytes: Vec<u8>,
    format: Format,
    architectures: Vec<Arch>,
    /// The part of the file that holds each architecture.
    slices: Vec<Range<usize>>,
}

impl Binary {
    /// Reads a file. Reports call it by its name, without the folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let path = path.as_ref();
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        let too_large = |size| LoadError::TooLarge { what: "the file", size, limit: MAX_FILE_SIZE };
        if size > MAX_FILE_SIZE {
            return Err(too_large(size));
        }
        let mut bytes = Vec::with_capacity(size as usize);
        // A pipe has no size to check beforehand.
        let size = file.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)? as u64;
        if size > MAX_FILE_SIZE {
            return Err(too_large(size));
        }
        Self::new(path.file_name().unwrap_or_default().to_string_lossy(), bytes)
    }

    /// Takes a file's bytes, and checks that they hold code for x86-64 or aarch64.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Self, LoadError> {
        let bytes = bytes.into();
        let format = Format::of(&bytes).ok_or_else(|| format::refusal(&bytes))?;
        let (architectures, slices) = format.slices(&bytes)?.into_iter().unzip();
        Ok(Self { name: name.into(), bytes, format, architectures, slices })
    }

    /// The name that its programs get.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Its file format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The architectures that it has code for: one, unless it is a fat Mach-O file.
    pub fn architectures(&self) -> &[Arch] {
        &self.architectures
    }

    /// Whether it is a Linux executable that names a dynamic linker, and so is for a
    /// [`Launch`](crate::Launch).
    pub fn has_interpreter(&self) -> bool {
        goblin::elf::Elf::parse(&self.bytes).is_ok_and(|elf| elf.interpreter.is_some())
    }

    /// Makes a program that calls `entry` with these integer arguments.
    ///
    /// `entry` is a symbol, mangled or not, or an address in the file such as `0x1130`. Only a
    /// static Linux executable can do without one: its default is `main`.
    pub fn load(
        &self,
        arch: Arch,
        entry: Option<&str>,
        arguments: &[u64],
    ) -> Result<Program, LoadError> {
        let index = self.architectures.iter().position(|&other| other == arch);
        let index = index.ok_or(LoadError::NoSuchArchitecture(arch))?;
        let bytes = &self.bytes[self.slices[index].clone()];
        let image = match self.format {
            Format::Elf => elf::read(bytes, arch)?,
            Format::Pe => pe::read(bytes, arch)?,
            Format::MachO => macho::read(bytes, arch)?,
        };
        entry::program(&self.name, image, entry, arguments)
    }
}

impl std::fmt::Debug for Binary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({}, {:?})", self.name, self.format, self.architectures)
    }
}
