//! Follows each instruction of a stepped thread with the oracle, and shows each stop to the panel.

use std::ops::ControlFlow;

use unwind_core::CodeTable;

use super::Session;
use crate::{
    judge::{Moment, Tables},
    model::Options,
    oracle::{Pass, Position, Scene},
    session::{
        error::{Cause, Error},
        limits::MAX_DEPTH,
    },
    tracee::{
        Tracee,
        ptrace::{Pid, Thread},
    },
};

const PROGRESS_INTERVAL: u64 = 1 << 10;

impl Session<'_, '_, '_> {
    /// The thread is before an instruction. It is stepped from here on if it is in the window.
    pub(super) fn stop(&mut self, id: Pid, tracee: &Thread<'_>) -> Result<ControlFlow<()>, Error> {
        let (pc, is_free) = (tracee.pc, self.gaits[&id].key.is_none());
        let is_watched = self.code.is_watched(pc);
        if is_watched {
            self.process.has_entered |= pc == self.process.entry;
            self.generated.arrive(pc, tracee, &mut self.code);
        } else if is_free {
            return Ok(ControlFlow::Continue(()));
        }
        let now = Position { site: self.code.arrive(pc, tracee), sp: tracee.sp() };
        if is_free {
            self.join(id, tracee, now)?;
        }
        self.keep_trail(id, tracee)?;
        let (thread, window) = (&mut self.threads.running, &mut self.process.window);
        let followed = thread.context.step(Scene { tracee, code: &self.code, now });
        followed.map_err(|violation| Error::audit(violation, &self.code, tracee))?;
        let has_left = thread.context.has_left_call();
        if has_left {
            window.end_call(Some(pc), thread);
        } else if thread.context.depth() < thread.floor {
            window.leave(Some(pc), thread);
        }
        if is_watched && !has_left {
            window.arrive(pc, thread, tracee, &mut self.code);
        }
        thread.refresh();
        if has_left || thread.is_idle() || is_free && !thread.has_call() {
            self.end_stepping(id);
            // It may have gone straight into another call.
            return if has_left && is_watched {
                self.stop(id, tracee)
            } else {
                Ok(ControlFlow::Continue(()))
            };
        } else if thread.context.depth() < thread.floor {
            return Ok(ControlFlow::Continue(()));
        }
        self.show(tracee, now)
    }

    /// A free thread has come to a breakpoint.
    fn join(&mut self, id: Pid, tracee: &Thread<'_>, now: Position) -> Result<(), Error> {
        let (mut context, code) = (self.begin_stepping(id), &self.code);
        let is_known =
            self.starts.contains(&tracee.pc) || context.join_call(Scene { tracee, code, now });
        if !is_known && self.process.window.opens_at(tracee.pc) {
            return Err(Error::NotCalled(
                code.symbols.function(code.sites[now.site].function).name.clone(),
            ));
        }
        self.threads.running.context = context;
        Ok(())
    }

    /// What one pass has learnt holds for the next only if that runs the same instructions.
    fn keep_trail(&mut self, id: Pid, tracee: &Thread<'_>) -> Result<(), Error> {
        let gait = self.gaits.get_mut(&id).expect("the thread has just been heard of");
        let (key, index, mark) = (gait.key.unwrap_or_default(), gait.stops, tracee.pc as u32);
        (gait.stops, gait.last_pc) = (index + 1, Some(tracee.pc));
        match self.oracle.pass {
            Pass::Learning(_) => self.trails.entry(key).or_default().push(mark),
            Pass::Informed
                if self.known.hindsight.has_lessons(key)
                    && self.known.trails.get(&key).and_then(|it| it.get(index)) != Some(&mark) =>
            {
                return Err(Error::NotRepeatable(self.code.symbols.describe(tracee.pc, tracee)));
            }
            _ => {}
        }
        Ok(())
    }

    fn show(&mut self, tracee: &Thread<'_>, now: Position) -> Result<ControlFlow<()>, Error> {
        let (id, context) = (now.site, &self.threads.running.context);
        let is_selected = self.code.sites[id].selected;
        let is_judged = is_selected
            && context.can_judge()
            && self.repeats.as_mut().is_none_or(|it| !it.includes(id, context.call_site()));
        self.check_limits(tracee, now, is_judged)?;
        let (thread, generation) = (&self.threads.running, self.code.symbols.generation());
        if self.attached.replace(generation) != Some(generation) {
            self.tables = Tables::default();
            self.panel.attach(self.code.symbols.process());
        }
        let site = &mut self.code.sites[id];
        if let Some(reason) = thread.context.doubt().filter(|_| is_selected) {
            self.doubts.count(self.budget.stops, reason, site.function);
        }
        let cycles = self.stopwatch.time(site, now.sp, tracee);
        site.stops += 1;
        site.cycles += cycles;
        let moment = Moment {
            number: self.budget.stops,
            thread: thread.id.number(),
            site: id,
            pc: tracee.pc,
            sp: now.sp,
            cycles,
            is_judged,
            tracee,
            stack_words: Default::default(),
            code: &self.code,
            context: &thread.context,
            process: self.code.symbols.process(),
            tables: &self.tables,
            code_table: &CodeTable::default(),
        };
        self.budget.count(is_judged);
        Ok(self.panel.hear(&moment))
    }

    fn check_limits(
        &mut self,
        tracee: &Thread<'_>,
        now: Position,
        is_judged: bool,
    ) -> Result<(), Error> {
        let (limit, stops) = (self.options.max_stops, self.budget.stops);
        if stops.is_multiple_of(PROGRESS_INTERVAL) {
            self.budget.report(stops);
        }
        let place = || self.code.describe(now.site, tracee);
        let most_unjudged = limit.max(Options::DEFAULT_NATIVE_STOPS);
        if !self.budget.allows_stop(is_judged) {
            Err(Error::TooManyStops { limit, place: place() })
        } else if stops - self.budget.judged > most_unjudged {
            Err(Error::TooManyUnjudged { limit: most_unjudged, place: place() })
        } else if self.threads.running.context.depth() > MAX_DEPTH {
            Err(Error::at(now.site, Cause::TooDeep(MAX_DEPTH), &self.code, tracee))
        } else {
            Ok(())
        }
    }
}
