//! Starts the threads that help with one pass of a long run, and sees them off.

use std::thread;

use super::{
    judges_of,
    panel::{Panel, Role},
    passes::Knowledge,
    relay::Relay,
    stop_loop::{self, Summary},
};
use crate::{
    model::{Options, Program, Subject},
    oracle::Pass,
};

/// Each follows the whole run, so more would only take memory.
const MOST: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Helpers<'a, 's> {
    pub(super) count: usize,
    pub(super) subjects: &'a (dyn Fn() -> Vec<Subject<'s>> + Sync),
}

/// Dismisses the helpers, even if the leader panics.
struct Dismissal<'r>(&'r Relay);

impl Drop for Dismissal<'_> {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl Helpers<'_, '_> {
    /// [`stop_loop::run`], with `panel` as their leader.
    pub(super) fn run(
        self,
        (program, options): (&Program, &Options),
        panel: Panel<'_, '_>,
        (pass, known): (Pass, &Knowledge),
    ) -> Summary {
        let (relay, is_hopeful) = (Relay::default(), matches!(pass, Pass::Hopeful));
        let help = || {
            let (options, mut subjects) =
                (Options { progress: None, ..options.clone() }, (self.subjects)());
            let (judges, role) =
                (&mut judges_of(&subjects, program, &options), Role::Helper(&relay, None));
            let panel = Panel { subjects: &mut subjects, judges, observer: None, role };
            let pass = if is_hopeful { Pass::Hopeful } else { Pass::Informed };
            stop_loop::run(program, &options, panel, pass, known);
        };
        thread::scope(|scope| {
            // The leader can do without one that the system refuses.
            let spawn = |_| drop(thread::Builder::new().spawn_scoped(scope, help));
            let (start, _dismissal) =
                (|| (0..self.count.min(MOST)).for_each(spawn), Dismissal(&relay));
            let Panel { subjects, judges, .. } = panel;
            let panel =
                Panel { subjects, judges, observer: None, role: Role::Leader(&relay, &start) };
            stop_loop::run(program, options, panel, pass, known)
        })
    }
}
