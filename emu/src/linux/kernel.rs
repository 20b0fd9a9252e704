//! Answers system calls.

use std::ops::ControlFlow;

use unwind_core::{Arch, Os, Register};

use super::{
    calls::{self, Call, EAGAIN, EBADF, EINVAL, ETIMEDOUT, Reply},
    guest::{get, put, put_words},
    heap::{Heap, pages, protect},
};
use crate::tracee::{
    Tracee,
    unicorn::{Machine, MachineError},
};

const ARCH_SET_FS: u64 = 0x1002;
const MADV_DONTNEED: u64 = 4;
const SS_DISABLE: u64 = 2;
const SECOND: u64 = 1_000_000_000;

/// What the kernel remembers of the process.
pub(crate) struct Kernel {
    heap: Heap,
    /// A millisecond passes at each look at the clock.
    nanoseconds: u64,
    random: u64,
}

/// Why a system call ends the run. Each message continues a sentence that begins with the instruction.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("is system call {0}, which Stepwind does not provide")]
    Unknown(u64),
    #[error("is `{name}`, which {reason}")]
    Unfollowable { name: &'static str, reason: String },
    #[error(transparent)]
    Machine(#[from] MachineError),
}

impl Kernel {
    /// Carries out `syscall` or `svc`. Breaks if the process exits.
    pub fn system_call(&mut self, machine: &mut Machine) -> Result<ControlFlow<()>, Error> {
        // The number, then the four arguments that any call here needs.
        let registers = match machine.arch() {
            Arch::X86_64 => [0, 5, 4, 1, 10],
            Arch::Aarch64 => [8, 0, 1, 2, 3],
        };
        let [number, arguments @ ..] = registers.map(|number| machine.register(Register(number)));
        let (name, call) = calls::find(machine.arch(), number).ok_or(Error::Unknown(number))?;
        let reply = self.answer(call, arguments, machine);
        let Some(reply) = reply.map_err(|reason| Error::Unfollowable { name, reason })? else {
            return Ok(ControlFlow::Break(()));
        };
        let value = reply.unwrap_or_else(|errno| -errno as u64);
        machine.set_register(Register(0), value)?;
        Ok(ControlFlow::Continue(()))
    }

    pub fn new() -> Self {
        Self { heap: Heap::new(), nanoseconds: 1_000_000_000 * SECOND, random: 1 }
    }

    /// `None` if the process exits. An error says why the run cannot go on.
    fn answer(
        &mut self,
        call: Call,
        arguments: [u64; 4],
        machine: &mut Machine,
    ) -> Result<Option<Reply>, String> {
        let [a, b, c, d] = arguments;
        Ok(Some(match call {
            Call::Exit => return Ok(None),
            Call::Signal { at } => match arguments[at] as u32 {
                0 => Ok(0),
                6 => return Err("sends SIGABRT: the program aborts".into()),
                signal => {
                    return Err(format!("sends signal {signal}: a signal cannot be followed"));
                }
            },
            Call::AwaitSignal => return Err("expects a signal: a signal cannot be followed".into()),
            Call::Spawn => {
                return Err("starts a thread or process: a second stack cannot be followed".into());
            }
            Call::Futex => futex(machine, a, b, c as u32, d)
                .ok_or("waits for another thread, and there is none")?,
            Call::Succeed(value) => Ok(value),
            Call::Fail(errno) => Err(errno),

            Call::Read | Call::OnStream => standard_stream(a),
            Call::Write => standard_stream(a).and(Ok(c)),
            Call::WriteVector => standard_stream(a).and_then(|_| total_length(machine, b, c)),
            // The smaller of the two architectures' `struct stat`. Zeros say "not a terminal".
            Call::Status => standard_stream(a).and_then(|_| put_words(machine, b, &[0; 16])),
            Call::Poll => poll(machine, a, b),

            Call::Break => self.heap.set_break(machine, a),
            Call::Map => pages(a & !0xfff, b).and_then(|at| self.heap.map(machine, at, c, d)),
            Call::Unmap => pages(a, b).and_then(|range| self.heap.unmap(machine, &range)),
            Call::Protect => pages(a, b).and_then(|range| protect(machine, range, c)),
            Call::Advise if c == MADV_DONTNEED => {
                pages(a, b).and_then(|range| self.heap.discard(machine, &range))
            }
            Call::Advise => Ok(0),

            Call::ArchControl if a == ARCH_SET_FS => {
                machine.set_thread_pointer(Os::Linux, b).map_or(Err(EINVAL), |()| Ok(0))
            }
            Call::ArchControl => Err(EINVAL),
            // No signal ever comes, so what is set is forgotten, and what was set reads as nothing.
            Call::SignalAction => put_words(machine, c, &[0; 4]),
            Call::SignalMask => put_words(machine, c, &[0]),
            Call::SignalStack => put_words(machine, b, &[0, SS_DISABLE, 0]),
            Call::Limit { at } => put_words(machine, arguments[at], &[8 << 20, u64::MAX]),
            Call::Affinity => put_words(machine, c, &[1]).and(Ok(8)),
            Call::SystemName => put(machine, a, &system_name(machine.arch())),
            // `struct sysinfo`: a gibibyte, all free, in units of one byte.
            Call::SystemInfo => {
                put_words(machine, a, &[0, 0, 0, 0, 1 << 30, 1 << 30, 0, 0, 0, 0, 1, 0, 0, 1])
            }
            Call::Random => {
                let bytes: Vec<u8> = (0..b.min(256)).map(|_| self.random_byte()).collect();
                put(machine, a, &bytes).and(Ok(bytes.len() as u64))
            }
            Call::Clock => put_words(machine, b, &self.now(1)),
            Call::TimeOfDay => put_words(machine, a, &self.now(1000)),
            Call::Time => {
                let [seconds, _] = self.now(1);
                put_words(machine, a, &[seconds]).and(Ok(seconds))
            }
        }))
    }

    /// Seconds, and the rest in units of this many nanoseconds.
    fn now(&mut self, unit: u64) -> [u64; 2] {
        self.nanoseconds += SECOND / 1000;
        [self.nanoseconds / SECOND, self.nanoseconds % SECOND / unit]
    }

    fn random_byte(&mut self) -> u8 {
        self.random = self.random.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.random >> 56) as u8
    }
}

fn system_name(arch: Arch) -> Vec<u8> {
    let fields = ["Linux", "stepwind", "6.1.0", "", arch.name(), ""];
    fields.iter().flat_map(|field| format!("{field:\0<65}").into_bytes()).collect()
}

fn standard_stream(descriptor: u64) -> Reply {
    if descriptor as u32 <= 2 { Ok(0) } else { Err(EBADF) }
}

/// The most entries in a vector or a list of descriptors.
const MAX_ENTRIES: u64 = 1024;

fn total_length(machine: &Machine, vector: u64, count: u64) -> Reply {
    if count > MAX_ENTRIES {
        return Err(EINVAL);
    }
    (0..count).try_fold(0_u64, |total, index| {
        let length = get(machine, vector.wrapping_add(16 * index + 8))?;
        total.checked_add(u64::from_le_bytes(length)).ok_or(EINVAL)
    })
}

/// Every stream is ready for whatever is asked of it.
fn poll(machine: &mut Machine, list: u64, count: u64) -> Reply {
    if count > MAX_ENTRIES {
        return Err(EINVAL);
    }
    (0..count).try_fold(0, |ready, index| {
        let entry = list.wrapping_add(8 * index);
        let events: [u8; 2] = get(machine, entry.wrapping_add(4))?;
        put(machine, entry.wrapping_add(6), &events)?;
        Ok(ready + u64::from(events != [0; 2]))
    })
}

/// `None` if the call would never return.
fn futex(machine: &Machine, address: u64, op: u64, value: u32, timeout: u64) -> Option<Reply> {
    const FUTEX_WAIT: u64 = 0;
    const FUTEX_WAIT_BITSET: u64 = 9;
    if !matches!(op & 0x7f, FUTEX_WAIT | FUTEX_WAIT_BITSET) {
        return Some(Ok(0));
    }
    match get(machine, address).map(u32::from_le_bytes) {
        Ok(found) if found == value => (timeout != 0).then_some(Err(ETIMEDOUT)),
        other => Some(other.and(Err(EAGAIN))),
    }
}
