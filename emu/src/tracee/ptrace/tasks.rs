//! Every thread and process that is traced, and the news of them that has yet to be dealt with.

use std::collections::VecDeque;

use nix::{
    libc::user_regs_struct,
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use rustc_hash::FxHashMap;

use super::{
    edge::{self, Request, Status},
    signals::Respite,
};

/// What a thread was last asked to do.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Errand {
    #[default]
    Run,
    Step,
    /// A step over `pushf`, which saves the trap flag that the step has set.
    PushFlags,
    SystemCall,
    EnterHandler,
}

#[derive(Default)]
pub(super) struct Task {
    /// Whether it belongs to another process than the program's.
    pub(super) is_forked: bool,
    pub(super) is_stepped: bool,
    pub(super) is_running: bool,
    pub(super) errand: Errand,
    /// Its registers at its latest event.
    pub(super) state: Option<user_regs_struct>,
    /// Its registers on entry to the system call that it is in.
    pub(super) call: Option<user_regs_struct>,
    /// Whether the kernel may make its last system call again.
    pub(super) may_restart: bool,
    pub(super) respite: Respite,
}

pub(super) struct Tasks {
    pub(super) process: Pid,
    pub(super) all: FxHashMap<Pid, Task>,
    /// A new task can stop before its parent has told of it, and its news waits here until then.
    news: VecDeque<(Pid, Status)>,
}

impl Status {
    fn is_final(self) -> bool {
        matches!(self, Self::Exited(_) | Self::Killed(_))
    }
}

impl Tasks {
    pub(super) fn new(process: Pid) -> Self {
        Self { process, all: FxHashMap::from_iter([(process, Task::default())]), news: [].into() }
    }

    pub(super) fn get(&mut self, id: Pid) -> &mut Task {
        self.all.get_mut(&id).expect("a task is known until its last news")
    }

    /// Waits for a new task's first stop. Says whether it has lived that long.
    pub(super) fn add(&mut self, id: Pid, task: Task) -> nix::Result<bool> {
        loop {
            if let Some(index) = self.news.iter().position(|news| news.0 == id) {
                let is_alive = self.news.remove(index).is_some_and(|news| !news.1.is_final());
                self.all.extend(is_alive.then_some((id, task)));
                return Ok(is_alive);
            }
            self.collect(true)?;
        }
    }

    /// The oldest news of a known task.
    pub(super) fn next(&mut self) -> nix::Result<(Pid, Status)> {
        loop {
            let known = self.news.iter().position(|news| self.all.contains_key(&news.0));
            if let Some(news) = known.and_then(|index| self.news.remove(index)) {
                return Ok(news);
            }
            self.collect(true)?;
            // `waitpid` has favourites, and a thread that spins would keep the others waiting.
            while self.all.len() > 1 && self.collect(false)? {}
        }
    }

    /// Says whether there was any news.
    fn collect(&mut self, blocks: bool) -> nix::Result<bool> {
        let Some((id, status)) = edge::wait(blocks)? else { return Ok(false) };
        self.all.entry(id).and_modify(|task| task.is_running = false);
        self.news.push_back((id, status));
        Ok(true)
    }

    pub(super) fn resume(&mut self, id: Pid, request: Request, signal: i32) -> nix::Result<()> {
        self.get(id).is_running = true;
        edge::resume(id, request, signal)
    }

    pub(super) fn await_stop(&mut self, id: Pid) -> nix::Result<()> {
        while self.all[&id].is_running {
            self.collect(true)?;
        }
        Ok(())
    }

    /// Stops every free thread that could run an instruction. One that is in a system call will
    /// stop by itself, as it comes back.
    pub(super) fn pause_free_threads(&mut self) -> nix::Result<()> {
        let is_at_large = |task: &Task| {
            task.is_running && !task.is_forked && task.errand == Errand::Run && task.call.is_none()
        };
        let ids: Vec<_> = self.all.iter().filter(|it| is_at_large(it.1)).map(|it| *it.0).collect();
        ids.iter().try_for_each(|&id| edge::interrupt(self.process, id))?;
        ids.into_iter().try_for_each(|id| self.await_stop(id))
    }

    /// Kills every task, and waits until none is left.
    pub(super) fn kill(&mut self) {
        let mut alive: Vec<_> = self.all.drain().map(|task| task.0).collect();
        for (id, status) in self.news.drain(..) {
            alive.retain(|other| *other != id);
            alive.extend((!status.is_final()).then_some(id));
        }
        // One that cannot be killed has died already.
        let end = |id| _ = kill(id, Signal::SIGKILL);
        alive.into_iter().for_each(end);
        while let Ok(news) = edge::wait(true) {
            news.into_iter().filter(|news| !news.1.is_final()).for_each(|news| end(news.0));
        }
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        self.kill();
    }
}
