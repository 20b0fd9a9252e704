//! Shares the judging of one long run among threads.
//!
//! A run is repeatable, so each thread runs all of it. The stops are cut into stretches. A *helper*
//! keeps a little ahead of the *leader*, and asks the unwinders in as many stretches as it can afford.
//! The leader asks in the others, and alone keeps the score, so the report does not depend on who asked.
//!
//! ```text
//! stretch   0    1    2    3    4    5    6
//! leader    ask  ask  ask  ask  read read ask
//! helper    -    -    -    -    ask  ask  -
//! ```

use std::{
    collections::BTreeMap,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
};

use crate::judge::Testimony;

/// How many stops a stretch has.
pub(super) const STRETCH: u64 = 1 << 16;
/// A shorter run is over before a helper could catch up.
pub(super) const HELPERS_START: u64 = 2 * STRETCH;
/// A helper takes a stretch only if it is this many ahead, so that the leader seldom has to wait.
const LEAD: u64 = 2;
/// It waits rather than get further ahead than this.
const LONGEST_LEAD: u64 = 8;
/// It leaves a stretch to the leader if the inexact answers take more bytes than this.
pub(super) const LARGEST_TESTIMONY: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Relay {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The stretch that the leader is in.
    leader: u64,
    is_over: bool,
    /// Those that helpers have taken, and what came of each that is done.
    taken: BTreeMap<u64, Option<Heard>>,
}

/// What a helper has heard in a stretch.
struct Heard {
    start: Landmark,
    /// One for each judge.
    testimonies: Vec<Testimony>,
}

/// The pc and sp at a stop. They show that two threads have made the same run.
pub(super) type Landmark = (u64, u64);

/// A stretch that a helper has taken. If it is dropped, the leader takes it back.
pub(super) struct Claim<'r> {
    relay: &'r Relay,
    stretch: u64,
    start: Landmark,
}

impl Relay {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait<'a>(
        &self,
        state: MutexGuard<'a, State>,
        waits: impl FnMut(&mut State) -> bool,
    ) -> MutexGuard<'a, State> {
        self.changed.wait_while(state, waits).unwrap_or_else(PoisonError::into_inner)
    }

    /// The leader has come to a stretch. Gives what a helper has heard there.
    pub(super) fn lead(&self, stretch: u64, start: Landmark) -> Option<Vec<Testimony>> {
        let mut state = self.state();
        state.leader = stretch;
        self.changed.notify_all();
        let mut state = self.wait(state, |it| matches!(it.taken.get(&stretch), Some(None)));
        let heard = state.taken.remove(&stretch)??;
        (heard.start == start).then_some(heard.testimonies)
    }

    /// A helper has come to a stretch, and takes it if it should.
    pub(super) fn claim(&self, stretch: u64, start: Landmark) -> Option<Claim<'_>> {
        let mut state =
            self.wait(self.state(), |it| !it.is_over && stretch > it.leader + LONGEST_LEAD);
        (stretch >= state.leader + LEAD && !state.taken.contains_key(&stretch)).then(|| {
            state.taken.insert(stretch, None);
            Claim { relay: self, stretch, start }
        })
    }

    pub(super) fn is_over(&self) -> bool {
        self.state().is_over
    }

    /// The leader needs no more.
    pub(super) fn end(&self) {
        self.state().is_over = true;
        self.changed.notify_all();
    }
}

impl Claim<'_> {
    pub(super) fn fulfil(self, testimonies: Vec<Testimony>) {
        let heard = Heard { start: self.start, testimonies };
        self.relay.state().taken.insert(self.stretch, Some(heard));
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut state = self.relay.state();
        if let Some(None) = state.taken.get(&self.stretch) {
            state.taken.remove(&self.stretch);
        }
        self.relay.changed.notify_all();
    }
}
