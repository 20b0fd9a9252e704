//! The child of `vfork`: a thread with its own descriptors and signal actions, whose end is not
//! that of the process.

use std::mem;

use super::{Awaited, ThreadId};
use crate::{
    linux::{
        Kernel,
        files::Private,
        guest::{Call, pair},
        reply::*,
        signals::{Actions, Info, SIGCHLD, Target},
    },
    model::ID,
};

const CLD_EXITED: i32 = 1;
const WNOHANG: u64 = 1;

/// What the child does not share. While it runs, this holds the parent's in exchange.
#[derive(Clone)]
pub(super) struct Child {
    files: Private,
    actions: Box<Actions>,
}

impl Kernel {
    pub(super) fn child(&self) -> Child {
        Child { files: self.files.private(), actions: self.signals.actions.clone() }
    }

    /// Called both when a thread starts to run and when it stops.
    pub(super) fn exchange(&mut self, id: ThreadId) {
        if let Some(child) = self.threads.live.get_mut(&id).and_then(|thread| thread.child.as_mut())
        {
            self.files.exchange(&mut child.files);
            mem::swap(&mut self.signals.actions, &mut child.actions);
        }
    }

    /// The running thread is a child, and exits.
    pub(super) fn end_child(&mut self, status: u8) {
        let id = self.threads.running;
        self.exchange(id);
        self.threads.exited.push((id, status));
        for wait in self.threads.live.values_mut().filter_map(|thread| thread.wait.as_mut()) {
            wait.is_woken |= wait.awaited == Awaited::End(id);
        }
        self.send(self.news_of(id, status), Target::Process(ThreadId::MAIN));
    }

    fn news_of(&self, id: ThreadId, status: u8) -> Info {
        Info::new(SIGCHLD, CLD_EXITED, [pair(id.0, self.files.tree.owner.0), status.into()])
    }
}

impl Call<'_> {
    pub fn getpid(&self) -> Reply {
        Ok(self.kernel.threads.process_of(self.kernel.threads.running).map_or(ID, u64::from))
    }

    pub fn getppid(&self) -> Reply {
        Ok(if self.kernel.threads.current().is_process() { ID } else { ID - 1 })
    }

    pub fn exit_group(&mut self, status: u64) -> Reply {
        match self.kernel.threads.current().is_process() {
            true => self.exit(status),
            false => Err(Break::ExitProcess(status as u8)),
        }
    }

    /// The index of a child that has exited. Any will do unless `wanted` is positive.
    fn exited(&self, wanted: i32, options: u64) -> Reply<Option<usize>> {
        let (threads, fits) =
            (&self.kernel.threads, |id: ThreadId| wanted <= 0 || id.0 == wanted as u32);
        require(!threads.current().is_process(), ECHILD)?;
        if let Some(index) = threads.exited.iter().position(|child| fits(child.0)) {
            return Ok(Some(index));
        }
        require(threads.live.iter().any(|(id, thread)| thread.is_process() && fits(*id)), ECHILD)?;
        if options & WNOHANG == 0 {
            self.wait(Awaited::Descriptors("for a child to exit".into()), None, Ok(0))?;
        }
        Ok(None)
    }

    pub fn wait4(&mut self, wanted: u64, to: u64, options: u64, usage: u64) -> Reply {
        let Some(index) = self.exited(wanted as i32, options)? else { return Ok(0) };
        let (id, status) = self.kernel.threads.exited.remove(index);
        if to != 0 {
            self.put_int(to, u32::from(status) << 8)?;
        }
        self.offer_words(usage, &[0; 18]).and(Ok(id.0.into()))
    }

    pub fn waitid(&mut self, kind: u64, wanted: u64, to: u64, options: u64) -> Reply {
        const P_PID: u32 = 1;
        const WNOWAIT: u64 = 0x100_0000;
        let wanted = if kind as u32 == P_PID { wanted as i32 } else { 0 };
        let Some(index) = self.exited(wanted, options)? else {
            return self.offer_words(to, &[0; 4]);
        };
        let (id, status) = self.kernel.threads.exited[index];
        if options & WNOWAIT == 0 {
            self.kernel.threads.exited.remove(index);
        }
        self.offer_words(to, &self.kernel.news_of(id, status).words()[..4])
    }
}
