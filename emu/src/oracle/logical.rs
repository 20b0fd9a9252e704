//! The stack of script and label frames, which only marks and the ends of their hosts change.

use unwind_core::{KindId, LabelId, Location, ScriptFrame, ScriptId};

use super::{
    error::Error,
    script_audit::{Event, ScriptAudit},
};
use crate::model::Program;

/// Far more than any program has, and few enough for an answer to hold.
const MAX_FRAMES: usize = 30_000;

#[derive(Clone, Debug)]
pub(super) struct Frame<'p> {
    pub(super) location: Location,
    /// How many calls from the root its physical frame runs.
    pub(super) host: usize,
    /// What it was, while it moves to another tier.
    pub(super) was: Option<ScriptFrame>,
    /// Where it was, while it moves to another host.
    pub(super) former_host: Option<usize>,
    name: &'p str,
    arriving: bool,
    leaving: bool,
}

impl Frame<'_> {
    pub(super) fn in_window(&self) -> bool {
        self.arriving || self.leaving
    }

    pub(super) fn script(&self) -> Option<ScriptFrame> {
        if let Location::Script(script) = self.location { Some(script) } else { None }
    }
}

#[derive(Clone)]
pub(super) struct LogicalStack<'p> {
    program: &'p Program,
    /// Outermost first. Hosts never decrease.
    frames: Vec<Frame<'p>>,
    audit: ScriptAudit<'p>,
    changed: bool,
}

impl<'p> LogicalStack<'p> {
    pub(super) fn new(program: &'p Program) -> Self {
        Self { program, frames: Vec::new(), audit: ScriptAudit::new(program), changed: false }
    }

    pub(super) fn frames(&self) -> &[Frame<'p>] {
        &self.frames
    }

    /// Whether anything has changed since the last call.
    #[inline]
    pub(super) fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    fn edit(&mut self) -> &mut Vec<Frame<'p>> {
        self.changed = true;
        &mut self.frames
    }

    pub(super) fn push_script(
        &mut self,
        script: ScriptId,
        tier: KindId,
        inlined: bool,
        host: usize,
    ) -> Result<(), Error> {
        let name = self.program.scripts.get(&script);
        let name =
            name.ok_or_else(|| bad(format!("pushes {:#x}, which is no script", script.0)))?;
        let inline_depth = match self.frames.iter().rev().find_map(Frame::script) {
            _ if !inlined => 0,
            Some(outer) => {
                outer.inline_depth.checked_add(1).ok_or_else(|| bad("inlines too deep"))?
            }
            None => return Err(bad(format!("inlines `{name}`, but no script is running"))),
        };
        self.audit.record(Event::Push { script: name, tier, inlined })?;
        self.push(Location::Script(ScriptFrame { script, tier, inline_depth }), name, host)
    }

    pub(super) fn push_label(&mut self, label: LabelId, host: usize) -> Result<(), Error> {
        let name = self.program.labels.get(&label);
        let name = name.ok_or_else(|| bad(format!("pushes {:#x}, which is no label", label.0)))?;
        self.push(Location::Label(label), name, host)
    }

    fn push(&mut self, location: Location, name: &'p str, host: usize) -> Result<(), Error> {
        if self.frames.len() == MAX_FRAMES {
            return Err(bad(format!("pushes more than {MAX_FRAMES} script and label frames")));
        }
        let (was, former_host) = (None, None);
        let frame =
            Frame { location, host, was, former_host, name, arriving: true, leaving: false };
        self.edit().push(frame);
        Ok(())
    }

    pub(super) fn settle(&mut self) {
        for frame in self.edit() {
            (frame.arriving, frame.was, frame.former_host) = (false, None, None);
        }
    }

    /// A second `Leave` goes on to the next frame of the same host, so that several can end at once.
    pub(super) fn leave(&mut self) -> Result<(), Error> {
        let host = self.frames.last().ok_or_else(|| bad("leaves a frame, and there is none"))?.host;
        let mut hosted = self.edit().iter_mut().rev().take_while(|frame| frame.host == host);
        if let Some(frame) = hosted.find(|frame| !frame.leaving) {
            frame.leaving = true;
        }
        Ok(())
    }

    pub(super) fn pop(&mut self) -> Result<(), Error> {
        let frame = self.edit().pop().ok_or_else(|| bad("pops a frame, and there is none"))?;
        frame.script().map_or(Ok(()), |_| self.audit.record(Event::Pop))
    }

    pub(super) fn change_tier(&mut self, tier: KindId, count: u16) -> Result<(), Error> {
        let first = self.innermost_scripts(count)?;
        for frame in &mut self.edit()[first..] {
            if let Some(script) = frame.script() {
                frame.location = Location::Script(ScriptFrame { tier, inline_depth: 0, ..script });
                (frame.was, frame.arriving) = (Some(script), true);
            }
        }
        self.audit.record(Event::ChangeTier { tier, frames: count })
    }

    /// Gives the innermost `count` scripts, and any labels inside them, to a new top frame.
    pub(super) fn rehost_innermost(&mut self, count: u16, host: usize) -> Result<(), Error> {
        let first = self.innermost_scripts(count)?;
        for frame in &mut self.edit()[first..] {
            if frame.arriving {
                frame.former_host.get_or_insert(frame.host);
            }
            frame.host = host;
        }
        Ok(())
    }

    /// The index of the outermost of the innermost `count` scripts.
    fn innermost_scripts(&self, count: u16) -> Result<usize, Error> {
        let Some(skip) = count.checked_sub(1) else { return Ok(self.frames.len()) };
        let mut scripts = self.frames.iter().enumerate().filter(|(_, f)| f.script().is_some());
        let found = scripts.nth_back(skip.into()).map(|(index, _)| index);
        found.ok_or_else(|| bad(format!("moves {count} script frames, and there are fewer")))
    }

    /// Hands the frames of a local call that has dissolved to the frame at `depth`.
    pub(super) fn rehost_above(&mut self, depth: usize) {
        for frame in self.edit().iter_mut().rev().take_while(|frame| frame.host > depth) {
            frame.host = depth;
        }
    }

    /// Checks that the frames whose hosts are about to return have all been left.
    #[inline]
    pub(super) fn check_leaving(&self, depth: usize) -> Result<(), Error> {
        let mut ending = self.frames.iter().rev().take_while(|frame| frame.host > depth);
        ending
            .find(|frame| !frame.leaving)
            .map_or(Ok(()), |f| Err(Error::NotLeaving(f.name.into())))
    }

    #[inline]
    pub(super) fn pop_above(&mut self, depth: usize) -> Result<(), Error> {
        while self.frames.last().is_some_and(|frame| frame.host > depth) {
            self.pop()?;
        }
        Ok(())
    }

    /// Pops all but `keep` of the frames of `host`, which is the top frame.
    pub(super) fn trim(&mut self, host: usize, keep: u16) -> Result<(), Error> {
        let hosted = self.frames.iter().rev().take_while(|frame| frame.host == host).count();
        let surplus = hosted.checked_sub(keep.into());
        let surplus = surplus.ok_or_else(|| bad(format!("keeps {keep} frames of {hosted}")))?;
        (0..surplus).try_for_each(|_| self.pop())
    }

    pub(super) fn finish(&self) -> Result<(), Error> {
        self.audit.finish()
    }
}

fn bad(what: impl Into<String>) -> Error {
    Error::BadMark(what.into())
}
