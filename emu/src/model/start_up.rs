//! The stack that a new process finds.
//!
//! ```text
//! high  the program's name, 16 random bytes
//!       the auxiliary vector, ending in AT_NULL
//!       the environment: empty
//!       argv[0], null
//! sp    argc
//! ```

use unwind_core::Arch;

pub(crate) const PAGE: u64 = 0x1000;

/// The number of the process, its thread, its user and its group.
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

impl StartUp {
    /// The bytes from sp up to `top`.
    pub fn stack(&self, arch: Arch, top: u64) -> Vec<u8> {
        // A fixed name, so that renaming a file does not change its run.
        const STRINGS: &[u8; 32] = b"a.out\0\0\0\0\0\0\0\0\0\0\0not very random.";
        let (name, random) = (top - 32, top - 16);
        let capabilities = if arch == Arch::Aarch64 { HWCAP } else { 0 };
        let auxiliary = [
            [3, self.headers],             // AT_PHDR
            [4, 56],                       // AT_PHENT
            [5, self.header_count.into()], // AT_PHNUM
            [6, PAGE],                     // AT_PAGESZ
            [9, self.entry],               // AT_ENTRY
            [11, ID],                      // AT_UID
            [12, ID],                      // AT_EUID
            [13, ID],                      // AT_GID
            [14, ID],                      // AT_EGID
            [16, capabilities],            // AT_HWCAP
            [17, 100],                     // AT_CLKTCK
            [23, 0],                       // AT_SECURE
            [25, random],                  // AT_RANDOM
            [31, name],                    // AT_EXECFN
            [0, 0],                        // AT_NULL
        ];
        let words = [1, name, 0, 0].into_iter().chain(auxiliary.into_iter().flatten());
        words.flat_map(u64::to_le_bytes).chain(*STRINGS).collect()
    }
}
