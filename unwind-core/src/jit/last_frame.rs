//! Starts a walk from the last profiling frame, which JIT code stores as it enters and leaves scripts.

use super::{
    activations::{Halt, Walk},
    explain::Clue,
    frames::Cursor,
};
use crate::{CodeAddress, CodeKind, KindId, ScriptFrame, ScriptId, UnwindError};

/// What a code address says about the last profiling frame.
enum Fit {
    /// It is a position in that frame's code.
    Yes,
    /// It is in code of which nothing is known.
    Dummy,
    No,
}

impl Walk<'_> {
    /// The last profiling frame says which frame is youngest, but not where in its code it is. The
    /// pc may say, or else the last call site; if neither fits the frame, the tier is a guess.
    pub(super) fn start_from_last_frame(&mut self) -> Result<(), Halt> {
        let fields = self.frames.layouts.fields;
        let address = self.read(fields.last_profiling_frame)?;
        let layout = self.frames.find(|layout| layout.tracked);
        let Some(layout) = layout.filter(|_| address != 0) else { return Ok(()) };
        let sample = self.frames.sample;
        let mut frame = Cursor::new(layout, address, CodeAddress::Interrupted(sample.pc));
        let script = self.frames.script(&frame)?;

        self.end = sample.sp;
        let (mut fit, mut clue) = (self.fit(frame.pc, script)?, Clue::LastFrameAndPc);
        if let Fit::No = fit {
            (self.end, clue) = (address, Clue::LastFrameAndCallSite);
            frame.pc = self.frames.return_to(self.read(fields.last_profiling_call_site)?);
            fit = self.fit(frame.pc, script)?;
        }
        match fit {
            Fit::Yes => self.walk(frame, Some(clue)).map(drop),
            Fit::Dummy => Ok(()),
            Fit::No => {
                if let Some(tier) = self.fallback_tier(script) {
                    let guess = ScriptFrame { script, tier, inline_depth: 0 };
                    self.push(guess, &frame, Clue::LastFrameAlone);
                }
                self.walk(frame, None).map(drop)
            }
        }
    }

    fn fit(&self, pc: CodeAddress, script: ScriptId) -> Result<Fit, UnwindError> {
        let Some((entry, _)) = self.owner(pc) else { return Ok(Fit::No) };
        // The pc is trusted in code that inlines nothing, whichever script it belongs to.
        let trusted = matches!(pc, CodeAddress::Interrupted(_));
        Ok(match entry.code {
            CodeKind::Script { script: own, .. } if own == script => Fit::Yes,
            CodeKind::Script { .. } if trusted && !self.frames.layout(entry.frame)?.inlines => {
                Fit::Yes
            }
            CodeKind::Interpreter => Fit::Yes,
            CodeKind::Dummy => Fit::Dummy,
            _ => Fit::No,
        })
    }

    /// The lowest compiled tier if the script has been compiled at all, else the shared interpreter.
    fn fallback_tier(&self, script: ScriptId) -> Option<KindId> {
        let table = self.frames.sample.code_table;
        let shared = table.first_of(None).map(|entry| entry.frame);
        if shared.is_some() && table.first_of(Some(script)).is_none() {
            return shared;
        }
        self.frames
            .kind(self.frames.find(|layout| layout.tracked && !layout.inlines && !layout.shared)?)
    }
}
