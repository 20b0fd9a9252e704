//! Runs a static executable's own start-up code, from the stack that a new process finds.
//!
//! ```text
//! high  the program's name, 16 random bytes
//!       the auxiliary vector, ending in AT_NULL
//!       the environment: empty
//!       argv[0], null
//! sp    argc
//! ```

use unwind_core::{Arch, Os};

use super::calls::ID;
use crate::{
    check::{execute::Host, unjudged::Unjudged},
    code::Code,
    machine::{Machine, MachineError, PAGE, STACK},
};

const MAX_INSTRUCTIONS: u64 = 500_000_000;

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
    /// Runs until `main` is about to. Its arguments stay in place only if it is the entry.
    pub fn run(
        &self,
        machine: &mut Machine,
        code: &mut Code<'_>,
        host: &mut dyn Host,
    ) -> Result<(), String> {
        self.push_arguments(machine).map_err(|error| error.to_string())?;
        let mut unjudged = Unjudged { machine, code, host, limit: MAX_INSTRUCTIONS };
        let failed = |error| format!("before `main`, {error}");
        unjudged.run_until(self.entry, |_, site| site.pc == self.main).map_err(failed)?;
        if let Some(find_fde) = self.find_fde {
            let bases = STACK.start;
            unjudged.call(find_fde, &[self.main, bases]).map_err(failed)?;
        }
        if code.symbols.program().entry != self.main {
            for &register in machine.arch().argument_registers(Os::Linux) {
                machine.set_register(register, 0).map_err(|error| error.to_string())?;
            }
        }
        Ok(())
    }

    pub fn push_arguments(&self, machine: &mut Machine) -> Result<(), MachineError> {
        // A fixed name, so that renaming a file does not change its run.
        const STRINGS: &[u8; 32] = b"a.out\0\0\0\0\0\0\0\0\0\0\0not very random.";
        let (name, random) = (STACK.end - 32, STACK.end - 16);
        let capabilities = if machine.arch() == Arch::Aarch64 { HWCAP } else { 0 };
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
        let bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).chain(*STRINGS).collect();
        let sp = STACK.end - bytes.len() as u64;
        machine.write(sp, &bytes)?;
        machine.set_register(machine.arch().stack_pointer(), sp)
    }
}
