//! The stop loop for a real engine. The oracle reads its scripts' marks and follows no call, so the
//! engine starts and warms up at full speed, and one pass is enough.

use std::ops::ControlFlow;

use super::Session;
use crate::{
    code::{Code, SiteId},
    linux::Kernel,
    oracle::{Position, Scene},
    session::{
        error::Error,
        guest::{End, Guest, Next, fail},
        marked::Marked,
    },
    tracee::unicorn::Machine,
};

impl<'p> Session<'_, '_, 'p> {
    pub(super) fn is_marked(&self) -> bool {
        self.program.launch.as_ref().is_some_and(|launch| launch.marks_scripts)
    }

    pub(super) fn run_marked(&mut self, guest: &mut Guest<'p>) -> Result<End, Error> {
        if let (None, Some(process)) = (&self.marked, &mut self.process) {
            let end = guest.dash(|pc| {
                process.has_entered |= pc == process.entry;
                process.window.opens_at(pc)
            })?;
            if end != End::Stopped {
                return Ok(end);
            }
        }
        let mut is_over = false;
        let end = guest.run(|machine, code, now, kernel| {
            is_over = self.marked.is_none() && !code.sites[now.site].watched;
            if is_over {
                ControlFlow::Break(None)
            } else {
                self.stop_marked(machine, code, now, kernel)
            }
        })?;
        Ok(if is_over { End::Paused } else { end })
    }

    fn stop_marked(
        &mut self,
        tracee: &Machine,
        code: &mut Code,
        Position { mut site, sp }: Position,
        kernel: &mut Option<Kernel>,
    ) -> Next {
        if code.sites[site].watched {
            site = self.revise(tracee, code, site)?;
            if let Err(error) = self.start_or_end_marks(tracee, code, site) {
                return fail(error);
            }
        }
        let (thread, now) = (&mut self.threads.running, Position { site, sp });
        let Some(Marked { marks, .. }) = self.marked.as_mut().filter(|it| it.thread == thread.id)
        else {
            return ControlFlow::Continue(());
        };
        match thread.context.read_marks(marks, Scene { tracee, code, now }) {
            Ok(true) => marks.scripts().for_each(|(id, name)| code.symbols.name_script(id, name)),
            Ok(false) => {}
            Err(violation) => return fail(Error::audit(violation, code, tracee)),
        }
        self.show(tracee, code, now, kernel)
    }

    fn start_or_end_marks(
        &mut self,
        tracee: &Machine,
        code: &mut Code,
        site: SiteId,
    ) -> Result<(), Error> {
        let Some(process) =
            self.process.as_mut().filter(|it| it.window.opens_at(code.sites[site].pc))
        else {
            return Ok(());
        };
        if let Some(Marked { marks, .. }) = &self.marked {
            let names = marks.scripts().map(|script| script.1).chain(marks.regions());
            process.marked_names.extend(names.map(String::from));
            marks.finish().map_err(|error| Error::at(site, error, code, tracee))?;
        }
        self.marked = Marked::read(self.threads.running.id, tracee)?;
        for (id, name) in self.marked.iter().flat_map(|marked| marked.marks.scripts()) {
            code.symbols.name_script(id, name);
        }
        Ok(())
    }
}
