//! Architectures, operating systems and registers.

use alloc::string::String;
use core::{fmt, str::FromStr};

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "&'static str", try_from = "String"))]
pub enum Arch {
    /// x86-64.
    X86_64,
    /// 64-bit Arm.
    Aarch64,
}

/// An operating system: it decides the calling convention, the red zone and the table format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "&'static str", try_from = "String"))]
#[non_exhaustive]
pub enum Os {
    /// System V conventions and `.eh_frame`.
    #[default]
    Linux,
    /// Apple's conventions, `__unwind_info` and `__eh_frame`.
    Macos,
    /// Microsoft's conventions, `.pdata` and `.xdata`.
    Windows,
}

/// A general-purpose register, by its DWARF number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub u16);

/// A name that is not one of the accepted spellings.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown {what} `{name}`: expected {choices}")]
pub struct UnknownName {
    what: &'static str,
    name: String,
    choices: &'static str,
}

impl UnknownName {
    /// `name` was given for a `what`, which must be one of `choices`.
    pub fn new(what: &'static str, name: &str, choices: &'static str) -> Self {
        Self { what, name: name.into(), choices }
    }
}

const X86_64_NAMES: [&str; 16] = [
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11", "r12", "r13",
    "r14", "r15",
];

const AARCH64_NAMES: [&str; 32] = [
    "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14",
    "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27",
    "x28", "x29", "x30", "sp",
];

macro_rules! registers {
    ($($number:literal)*) => { &[$(Register($number)),*] };
}

impl Arch {
    /// Both architectures.
    pub const ALL: [Self; 2] = [Self::X86_64, Self::Aarch64];

    /// `x86_64` or `aarch64`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        }
    }

    /// `rsp` or `sp`.
    pub const fn stack_pointer(self) -> Register {
        match self {
            Self::X86_64 => Register(7),
            Self::Aarch64 => Register(31),
        }
    }

    /// `rbp` or `x29`.
    pub const fn frame_pointer(self) -> Register {
        match self {
            Self::X86_64 => Register(6),
            Self::Aarch64 => Register(29),
        }
    }

    /// The register in which a call leaves its return address, where there is one.
    pub const fn link_register(self) -> Option<Register> {
        match self {
            Self::X86_64 => None,
            Self::Aarch64 => Some(Register(30)),
        }
    }

    /// The names of the general-purpose registers, indexed by DWARF number.
    pub const fn register_names(self) -> &'static [&'static str] {
        match self {
            Self::X86_64 => &X86_64_NAMES,
            Self::Aarch64 => &AARCH64_NAMES,
        }
    }

    /// The register with this 64-bit name.
    pub fn register(self, name: &str) -> Option<Register> {
        match (self, name) {
            (Self::Aarch64, "fp") => Some(self.frame_pointer()),
            (Self::Aarch64, "lr") => self.link_register(),
            _ => (0..).zip(self.register_names()).find(|(_, n)| **n == name).map(|r| Register(r.0)),
        }
    }

    /// The general-purpose registers that a callee preserves, the frame pointer included.
    pub const fn callee_saved(self, os: Os) -> &'static [Register] {
        match (self, os) {
            (Self::X86_64, Os::Windows) => registers![3 4 5 6 12 13 14 15],
            (Self::X86_64, _) => registers![3 6 12 13 14 15],
            (Self::Aarch64, _) => registers![19 20 21 22 23 24 25 26 27 28 29],
        }
    }

    /// The registers that carry a call's first integer arguments, in order.
    pub const fn argument_registers(self, os: Os) -> &'static [Register] {
        match (self, os) {
            (Self::X86_64, Os::Windows) => registers![2 1 8 9],
            (Self::X86_64, _) => registers![5 4 1 2 8 9],
            (Self::Aarch64, _) => registers![0 1 2 3 4 5 6 7],
        }
    }

    /// How many bytes below the stack pointer survive a signal handler.
    #[inline]
    pub const fn red_zone(self, os: Os) -> u64 {
        match (self, os) {
            (Self::X86_64, Os::Linux | Os::Macos) | (Self::Aarch64, Os::Macos) => 128,
            (Self::Aarch64, Os::Windows) => 16,
            (Self::X86_64, Os::Windows) | (Self::Aarch64, Os::Linux) => 0,
        }
    }
}

impl Os {
    /// Every system.
    pub const ALL: &'static [Self] = &[Self::Linux, Self::Macos, Self::Windows];

    /// `linux`, `macos` or `windows`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::Macos => "macos",
            Self::Windows => "windows",
        }
    }
}

impl Register {
    /// The register's 64-bit name, or `?` if `arch` has no such general-purpose register.
    pub fn name(self, arch: Arch) -> &'static str {
        arch.register_names().get(usize::from(self.0)).unwrap_or(&"?")
    }
}

impl FromStr for Arch {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        match name.to_ascii_lowercase().as_str() {
            "x86_64" | "x86-64" | "amd64" | "x64" => Ok(Self::X86_64),
            "aarch64" | "arm64" => Ok(Self::Aarch64),
            _ => Err(UnknownName::new("architecture", name, "`x86_64` or `aarch64`")),
        }
    }
}

impl FromStr for Os {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let found = Self::ALL.iter().copied().find(|os| os.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| UnknownName::new("system", name, "`linux`, `macos` or `windows`"))
    }
}

macro_rules! convert_by_name {
    ($($type:ty),*) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl From<$type> for &'static str {
            fn from(value: $type) -> Self {
                value.name()
            }
        }

        impl TryFrom<String> for $type {
            type Error = UnknownName;

            fn try_from(name: String) -> Result<Self, UnknownName> {
                name.parse()
            }
        }
    )*};
}

convert_by_name!(Arch, Os);
