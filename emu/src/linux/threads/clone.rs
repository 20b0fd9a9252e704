//! The start and the end of a thread.

use unwind_core::{Arch, Os, Register};

use super::{Awaited, Thread, ThreadId};
use crate::{
    linux::{Event, Kernel, Reason, guest::Call, reply::*},
    model::PAGE,
    tracee::Tracee,
};

const MAX_THREADS: usize = 1024;

const CLONE_VM: u64 = 0x100;
const CLONE_SIGHAND: u64 = 0x800;
const CLONE_VFORK: u64 = 0x4000;
const CLONE_THREAD: u64 = 0x1_0000;
const CLONE_SETTLS: u64 = 0x8_0000;
const CLONE_PARENT_SETTID: u64 = 0x10_0000;
const CLONE_CHILD_CLEARTID: u64 = 0x20_0000;
const CLONE_CHILD_SETTID: u64 = 0x100_0000;

struct Request {
    flags: u64,
    sp: u64,
    /// The lowest address of the stack, if the call says.
    stack: Option<u64>,
    parent_id: u64,
    child_id: u64,
    thread_pointer: u64,
}

impl Call<'_> {
    pub fn clone(&mut self, [flags, sp, parent_id, fourth, fifth, _]: [u64; 6]) -> Reply {
        let (child_id, thread_pointer) = match self.arch() {
            Arch::X86_64 => (fourth, fifth),
            Arch::Aarch64 => (fifth, fourth),
        };
        self.spawn(Request { flags, sp, stack: None, parent_id, child_id, thread_pointer })
    }

    pub fn clone3(&mut self, arguments: u64, size: u64) -> Reply {
        const KNOWN: usize = 88;
        require(size >= 64, EINVAL)?;
        require(size <= PAGE, E2BIG)?;
        let bytes = self.bytes(arguments, size as usize)?;
        require(bytes.iter().skip(KNOWN).all(|&byte| byte == 0), E2BIG)?;
        let [flags, _, child_id, parent_id, signal, stack, stack_size, thread_pointer] =
            self.words(arguments)?;
        require((stack == 0) == (stack_size == 0), EINVAL)?;
        require(signal == 0 || flags & CLONE_THREAD == 0, EINVAL)?;
        let (sp, stack) = (stack.checked_add(stack_size).ok_or(EINVAL)?, Some(stack));
        self.spawn(Request { flags, sp, stack, parent_id, child_id, thread_pointer })
    }

    /// What a call that makes a process comes to.
    pub fn fork(&self) -> Reply {
        Err(if self.kernel.is_sealed { Reason::Spawns } else { Reason::Forks }.into())
    }

    pub fn vfork(&mut self) -> Reply {
        self.clone([CLONE_VM | CLONE_VFORK, 0, 0, 0, 0, 0])
    }

    pub fn execve(&self, path: u64) -> Reply {
        require(!self.kernel.is_sealed, ENOENT)?;
        let path = self.path(path)?;
        // A search of `PATH` goes on to the next folder.
        self.kernel.files.find(&path)?;
        let is_child = self.kernel.threads.current().is_process();
        Err(if is_child { Reason::Starts } else { Reason::Executes }(path.display().to_string())
            .into())
    }

    fn spawn(&mut self, request: Request) -> Reply {
        let has = |flag| request.flags & flag != 0;
        require(has(CLONE_SIGHAND) || !has(CLONE_THREAD), EINVAL)?;
        require(has(CLONE_VM) || !has(CLONE_SIGHAND), EINVAL)?;
        let is_child = has(CLONE_VM) && has(CLONE_VFORK) && !has(CLONE_THREAD);
        if let Some(wait) = self.resumed.clone() {
            let (Awaited::End(child), true) = (&wait.awaited, wait.is_woken) else {
                return Err(Break::Wait(wait));
            };
            return Ok(child.0.into());
        } else if !is_child && (self.kernel.is_sealed || !has(CLONE_THREAD)) {
            return self.fork();
        }
        let limit = Reason::Limit(MAX_THREADS as u64, "threads at a time");
        require(self.kernel.threads.live.len() < MAX_THREADS, limit.into())?;
        // A thread on its parent's stack could not be told from it, unless the parent waits.
        let mapping =
            self.memory().area(request.sp.wrapping_sub(1)).map(|(range, _)| range.clone());
        let stays = is_child && [0, self.stepper.machine.sp()].contains(&request.sp);
        let mapping = mapping.filter(|_| !stays);
        require(mapping.is_some() || stays, EINVAL)?;
        let stack = mapping.map(|mapping| request.stack.map_or(mapping, |start| start..request.sp));

        let id = ThreadId(self.kernel.threads.newest.0 + 1);
        for (flag, to) in
            [(CLONE_PARENT_SETTID, request.parent_id), (CLONE_CHILD_SETTID, request.child_id)]
        {
            if has(flag) {
                self.put_int(to, id.0)?;
            }
        }
        let (sp, machine) = (self.arch().stack_pointer(), &mut self.stepper.machine);
        let parent = machine.save()?;
        machine.set_register(Register(0), 0)?;
        if stack.is_some() {
            machine.set_register(sp, request.sp)?;
        }
        if has(CLONE_SETTLS) {
            machine.set_thread_pointer(Os::Linux, request.thread_pointer)?;
        }
        let saved = Some((machine.save()?.into(), self.stepper.pc));
        machine.restore(&parent)?;

        let child = is_child.then(|| self.kernel.child());
        let threads = &mut self.kernel.threads;
        let clear_on_exit = if has(CLONE_CHILD_CLEARTID) { request.child_id } else { 0 };
        let inherited = Thread::new(threads.current().signals.inherited(), threads.current().name);
        threads.live.insert(id, Thread { saved, clear_on_exit, child, ..inherited });
        threads.newest = id;
        self.kernel
            .events
            .push(stack.map_or(Event::Forked(id), |stack| Event::Started { thread: id, stack }));
        if is_child { self.wait(Awaited::End(id), None, Ok(0)) } else { Ok(id.0.into()) }
    }

    pub fn gettid(&self) -> Reply {
        Ok(self.kernel.threads.running.0.into())
    }

    pub fn set_tid_address(&mut self, address: u64) -> Reply {
        self.kernel.threads.current_mut().clear_on_exit = address;
        self.gettid()
    }

    pub fn set_robust_list(&mut self, head: u64, size: u64) -> Reply {
        require(size == 24, EINVAL)?;
        self.kernel.threads.current_mut().robust_list = head;
        Ok(0)
    }

    pub fn exit(&mut self, status: u64) -> Reply {
        // Linux too gives up in silence on a list that it cannot read.
        let _ = self.release_robust_locks();
        let word = self.kernel.threads.current().clear_on_exit;
        if self.put_int(word, 0).is_ok() {
            self.kernel.threads.wake(self.futex_at(word), 1, u32::MAX);
        }
        if self.kernel.threads.current().is_process() {
            self.kernel.end_child(status as u8);
        }
        Err(Break::ExitThread(status as u8))
    }

    pub fn sched_yield(&mut self) -> Reply {
        Kernel::yield_turn(self.stepper);
        Ok(0)
    }
}
