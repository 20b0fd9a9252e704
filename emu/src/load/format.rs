//! What the first bytes of a file say: its format, and whose code it holds.

use std::{fmt, fs::File, io::Read, ops::Range, path::Path};

use goblin::{
    elf::{self, Elf},
    mach::{self, cputype},
    pe,
};
use unwind_core::Arch;

use super::LoadError;

/// A format of executables and libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Linux's.
    Elf,
    /// Windows's.
    Pe,
    /// Apple's, thin or fat.
    MachO,
}

impl Format {
    /// The format whose magic number these bytes start with. The first four are enough.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x7f, b'E', b'L', b'F', ..] => Some(Self::Elf),
            [b'M', b'Z', ..] => Some(Self::Pe),
            [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..]
            | [0xfe, 0xed, 0xfa, 0xce | 0xcf, ..]
            | [0xca, 0xfe, 0xba, 0xbe, ..] => Some(Self::MachO),
            _ => None,
        }
    }

    /// The format of a file, or `None` if it is something else, such as a scenario.
    pub fn of_file(path: impl AsRef<Path>) -> std::io::Result<Option<Self>> {
        let mut magic = Vec::new();
        File::open(path)?.take(4).read_to_end(&mut magic)?;
        Ok(Self::of(&magic))
    }

    /// Each architecture that Stepwind can run, and the part of the file that holds it.
    pub(super) fn slices(self, bytes: &[u8]) -> Result<Vec<(Arch, Range<usize>)>, LoadError> {
        let arch = match self {
            Self::Elf => elf_arch(bytes)?,
            Self::Pe => pe_arch(bytes)?,
            Self::MachO if mach::peek(bytes, 0)? == mach::fat::FAT_MAGIC => return fat(bytes),
            Self::MachO => macho_arch(bytes)?,
        };
        Ok(vec![(arch, 0..bytes.len())])
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Elf => "ELF",
            Self::Pe => "PE",
            Self::MachO => "Mach-O",
        })
    }
}

/// Why a file of no [`Format`] cannot be loaded, by the name of what a toolchain has made instead.
pub(super) fn refusal(bytes: &[u8]) -> LoadError {
    let what = match bytes {
        _ if bytes.starts_with(b"!<arch>\n") || bytes.starts_with(b"!<thin>\n") => {
            "a static library: link it into a program or a shared library first"
        }
        // COFF starts with its machine.
        [0x64, 0x86 | 0xaa, ..] => return LoadError::object_file(),
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
            "LLVM bitcode: compile and link it first"
        }
        [0, b'a', b's', b'm', ..] => "WebAssembly: run an engine on it with --run",
        [0x1f, 0x8b, ..]
        | [b'P', b'K', 3, 4, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..] => "a compressed file: unpack it first",
        _ => return LoadError::NotABinary,
    };
    LoadError::Unsupported(what.into())
}

fn elf_arch(bytes: &[u8]) -> Result<Arch, LoadError> {
    use elf::header::*;
    let header = Elf::parse_header(bytes)?;
    let machine = machine_to_str(header.e_machine);
    match (header.e_ident[EI_CLASS], header.e_ident[EI_DATA], header.e_machine) {
        (ELFCLASS64, ELFDATA2LSB, EM_X86_64) => Ok(Arch::X86_64),
        (ELFCLASS64, ELFDATA2LSB, EM_AARCH64) => Ok(Arch::Aarch64),
        (ELFCLASS32, ..) => Err(LoadError::Foreign(format!("32-bit {machine}"))),
        (_, ELFDATA2MSB, _) => Err(LoadError::Foreign(format!("big-endian {machine}"))),
        _ => Err(LoadError::Foreign(machine.into())),
    }
}

fn pe_arch(bytes: &[u8]) -> Result<Arch, LoadError> {
    match pe::header::Header::parse(bytes)?.coff_header.machine {
        pe::header::COFF_MACHINE_X86_64 => Ok(Arch::X86_64),
        pe::header::COFF_MACHINE_ARM64 => Ok(Arch::Aarch64),
        other => Err(LoadError::Foreign(pe::header::machine_to_str(other).into())),
    }
}

fn macho_arch(bytes: &[u8]) -> Result<Arch, LoadError> {
    match *bytes {
        [0xcf, 0xfa, 0xed, 0xfe, a, b, c, d, ..] => match u32::from_le_bytes([a, b, c, d]) {
            cputype::CPU_TYPE_X86_64 => Ok(Arch::X86_64),
            cputype::CPU_TYPE_ARM64 => Ok(Arch::Aarch64),
            other => Err(LoadError::Foreign(format!("CPU type {other:#x}"))),
        },
        [0xce, 0xfa, ..] => Err(LoadError::Foreign("a 32-bit processor".into())),
        [0xfe, 0xed, ..] => Err(LoadError::Foreign("a big-endian processor".into())),
        _ => Err(LoadError::malformed("there is no Mach-O header")),
    }
}

/// Where a fat file has several slices for one architecture (arm64 and arm64e), the first counts.
fn fat(bytes: &[u8]) -> Result<Vec<(Arch, Range<usize>)>, LoadError> {
    let mut slices: Vec<(Arch, Range<usize>)> = Vec::new();
    for slice in mach::MultiArch::new(bytes)?.arches()? {
        if !matches!(slice.cputype, cputype::CPU_TYPE_X86_64 | cputype::CPU_TYPE_ARM64) {
            continue;
        }
        let start = slice.offset as usize;
        let arch = macho_arch(part(bytes, start as u64, slice.size.into(), "a slice")?)?;
        if slices.iter().all(|(other, _)| *other != arch) {
            slices.push((arch, start..start + slice.size as usize));
        }
    }
    if slices.is_empty() { Err(LoadError::Foreign("other processors".into())) } else { Ok(slices) }
}

/// The `size` bytes at `offset`, which a header says hold `what`.
pub(super) fn part<'a>(
    file: &'a [u8],
    offset: u64,
    size: u64,
    what: &str,
) -> Result<&'a [u8], LoadError> {
    if size == 0 {
        return Ok(&[]);
    }
    let found = || file.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?);
    found().ok_or_else(|| LoadError::Malformed(format!("{what} runs past the end of the file")))
}
