//! The stack that a new process finds.
//!
//! ```text
//! high  16 random bytes
//!       the strings
//!       the auxiliary vector, ending in AT_NULL
//!       the environment, null
//!       the arguments, null
//! sp    their count
//! ```

use std::{ffi::OsString, iter};

use unwind_core::Arch;

use super::Launch;

pub(crate) const PAGE: u64 = 0x1000;

/// The number of the process and of its first thread. With no launch, also of its user and group.
pub(crate) const ID: u64 = 1000;

/// What aarch64 programs are told that they have: floating point and Advanced SIMD.
pub(crate) const HWCAP: u64 = 0b11;

/// What the kernel takes from an executable's header, and where its start-up ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StartUp {
    pub entry: u64,
    /// The address of the program headers, through which the C library finds its TLS.
    pub headers: u64,
    pub header_count: u16,
    pub main: u64,
    /// libgcc's `_Unwind_Find_FDE`, in a program that throws. Its first call sorts every FDE, which
    /// takes millions of instructions, so start-up makes that call.
    pub find_fde: Option<u64>,
}

/// What the kernel tells a new process.
pub(crate) struct FirstStack<'a> {
    pub entry: u64,
    pub headers: u64,
    pub header_count: u16,
    pub interpreter_base: u64,
    pub vdso: Option<u64>,
    /// Its user and its group.
    pub owner: (u32, u32),
    pub launch: Option<&'a Launch>,
}

impl StartUp {
    /// The bytes from sp up to `top`.
    pub fn stack(&self, arch: Arch, top: u64) -> Vec<u8> {
        let (Self { entry, headers, header_count, .. }, owner) = (*self, (ID as u32, ID as u32));
        FirstStack {
            entry,
            headers,
            header_count,
            interpreter_base: 0,
            vdso: None,
            owner,
            launch: None,
        }
        .bytes(arch, top)
    }
}

impl FirstStack<'_> {
    /// The bytes from sp up to `top`.
    pub fn bytes(&self, arch: Arch, top: u64) -> Vec<u8> {
        // With no launch the name is fixed, so that renaming a file does not change its run.
        let default = Launch::new("a.out", [""; 0]);
        let launch = self.launch.unwrap_or(&default);
        let (Launch { program, arguments, .. }, environment) = (launch, &launch.variables());
        let (name, platform) = (program.clone().into_os_string(), OsString::from(arch.name()));
        let strings = || iter::once(&name).chain(arguments).chain(environment).chain([&platform]);
        let mut text: Vec<u8> =
            strings().flat_map(|s| s.as_encoded_bytes().iter().chain(&[0])).copied().collect();
        text.resize(text.len().next_multiple_of(16), 0);
        // Linux's stack ends in zeros, and glibc 2.36 reads `GLIBC_TUNABLES` on as far as those.
        text.extend(b"not very rando\0\0");
        let first = top - text.len() as u64;
        let mut addresses = strings().scan(first, |next, string| {
            Some(std::mem::replace(next, *next + string.len() as u64 + 1))
        });

        let mut words = vec![1 + arguments.len() as u64];
        for count in [1 + arguments.len(), environment.len()] {
            words.extend(addresses.by_ref().take(count).chain([0]));
        }
        let (user, group) = (self.owner.0.into(), self.owner.1.into());
        let capabilities = if arch == Arch::Aarch64 { HWCAP } else { 0 };
        let auxiliary = [
            [3, self.headers],                   // AT_PHDR
            [4, 56],                             // AT_PHENT
            [5, self.header_count.into()],       // AT_PHNUM
            [6, PAGE],                           // AT_PAGESZ
            [7, self.interpreter_base],          // AT_BASE
            [9, self.entry],                     // AT_ENTRY
            [11, user],                          // AT_UID
            [12, user],                          // AT_EUID
            [13, group],                         // AT_GID
            [14, group],                         // AT_EGID
            [15, addresses.next().unwrap_or(0)], // AT_PLATFORM
            [16, capabilities],                  // AT_HWCAP
            [17, 100],                           // AT_CLKTCK
            [23, 0],                             // AT_SECURE
            [25, top - 16],                      // AT_RANDOM
            [31, first],                         // AT_EXECFN
            [0, 0],                              // AT_NULL
        ];
        words.extend(self.vdso.iter().flat_map(|&address| [33, address])); // AT_SYSINFO_EHDR
        words.extend(auxiliary.as_flattened());
        words.resize(words.len().next_multiple_of(2), 0);
        words.into_iter().flat_map(u64::to_le_bytes).chain(text).collect()
    }
}
