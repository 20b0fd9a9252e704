//! Holds the scripts that marks push and pop to the sequence that the scenario predicts.

use unwind_core::KindId;

use super::error::Error;
use crate::model::{Program, program::ScriptEvent};

/// A [`ScriptEvent`] with its script named, since the prediction knows no addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event<'p> {
    Push { script: &'p str, tier: KindId, inlined: bool },
    Pop,
    ChangeTier { tier: KindId, frames: u16 },
}

#[derive(Clone)]
pub(super) struct ScriptAudit<'p> {
    /// `None` if there is no prediction to check.
    predicted: Option<(&'p [ScriptEvent], &'p [String])>,
    kinds: &'p [String],
    seen: usize,
}

impl<'p> ScriptAudit<'p> {
    pub(super) fn new(program: &'p Program) -> Self {
        let predicted = program.prediction.as_ref().and_then(|prediction| {
            Some((prediction.script_events.as_deref()?, prediction.scripts.as_slice()))
        });
        Self { predicted, kinds: &program.process.kinds, seen: 0 }
    }

    pub(super) fn record(&mut self, event: Event<'p>) -> Result<(), Error> {
        let predicted = self.upcoming();
        if self.predicted.is_some() && predicted != Some(event) {
            return Err(Error::WrongEvent {
                index: self.seen,
                actual: self.describe(event),
                predicted: predicted.map_or("no more".into(), |event| self.describe(event)),
            });
        }
        self.seen += 1;
        Ok(())
    }

    pub(super) fn finish(&self) -> Result<(), Error> {
        self.upcoming().map_or(Ok(()), |event| Err(Error::MissingEvent(self.describe(event))))
    }

    fn upcoming(&self) -> Option<Event<'p>> {
        let (events, scripts) = self.predicted?;
        Some(match *events.get(self.seen)? {
            ScriptEvent::Push { script, tier, inlined } => {
                let script = scripts.get(script as usize).map_or("?", String::as_str);
                Event::Push { script, tier, inlined }
            }
            ScriptEvent::Pop => Event::Pop,
            ScriptEvent::ChangeTier { tier, frames } => Event::ChangeTier { tier, frames },
        })
    }

    fn describe(&self, event: Event<'_>) -> String {
        let kind = |tier: KindId| self.kinds.get(usize::from(tier.0)).map_or("?", String::as_str);
        match event {
            Event::Push { script, tier, inlined } => {
                let inlined = if inlined { ", inlined" } else { "" };
                format!("a push of `{script}` ({}{inlined})", kind(tier))
            }
            Event::Pop => "a pop".into(),
            Event::ChangeTier { tier, frames } => format!("a move of {frames} to {}", kind(tier)),
        }
    }
}
