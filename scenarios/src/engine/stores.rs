//! Rejects a frame in which a slot is read before it is stored, or stored before it is there.

use unwind_core::KindId;

use super::{Action, Engine, Hook, Operand, Role, Shape, Slot, Value};
use crate::{Error, yaml::Origin};

/// One frame, part of the way through its life.
#[derive(Clone)]
struct Life<'a> {
    engine: &'a Engine,
    name: &'a str,
    shape: &'a Shape,
    /// How many of its words have been pushed.
    pushed: usize,
    /// For each word, whether it has its value once it is pushed.
    stored: Vec<bool>,
}

impl Engine {
    pub(super) fn check_stores(&self, kind: KindId, shape: &Shape) -> Result<(), Error> {
        let frame = self.frame(kind);
        let stored = shape.words.iter().map(|word| !matches!(word, Slot::Holds(..))).collect();
        let mut life =
            Life { engine: self, name: self.name(kind), shape, pushed: shape.words.len(), stored };
        for slot in &frame.slots {
            let (Slot::Holds(name, value), at) = (&slot.value, &slot.origin) else { continue };
            let operand = self.operand(value, Some(shape)).map_err(|why| Error::at(at, why))?;
            life.read(operand, at)?;
            if let Some(word) = shape.named(name) {
                life.stored[word] = operand != Operand::Unset;
            }
        }
        // A frame that a bailout builds has run none of its own hooks.
        if self
            .frames
            .values()
            .any(|other| other.bails_out_to.as_deref().is_some_and(|to| to == life.name))
        {
            life.clone().run(&self.bailout.finish)?;
        }
        let is_early = !frame.role.is_called_as_cpp() && !shape.computes_slots();
        let ways = [
            (Some(&frame.enter), is_early),
            (frame.resume.as_ref(), is_early),
            (frame.osr_enter.as_ref(), false),
        ];
        for (enter, is_early) in ways {
            let (Some(enter), mut life) = (enter, life.clone()) else { continue };
            life.pushed = if is_early { shape.address + 1 } else { life.pushed };
            life.run(enter)?;
            life.pushed = shape.words.len();
            // Glue always makes its call. A function may make none.
            if frame.role.runs_functions() {
                life.clone().run(&frame.before_call)?;
            } else {
                life.run(&frame.before_call)?;
            }
            let mut leaving = life.clone();
            [&frame.before_osr, &frame.after_osr]
                .into_iter()
                .try_for_each(|hook| leaving.run(hook))?;
            frame.r#yield.iter().try_for_each(|hook| life.clone().run(hook))?;
            life.clone().run(&frame.leave)?;
            if frame.bails_out_to.is_some() {
                life.clone().run(&self.bailout.start)?;
            }
            if frame.role == Role::Native {
                let scopes = [&self.label, &self.suppress];
                for scope in scopes {
                    let mut life = life.clone();
                    life.run(&scope.enter).and_then(|()| life.run(&scope.leave))?;
                }
            }
            if let Some(slot) = self.walk.as_ref().and_then(|walk| walk.named_by.as_ref())
                && let Some(word) = shape.named(slot).filter(|_| frame.role != Role::Adapter)
            {
                life.read(Operand::Slot(word), &slot.origin)?;
            }
        }
        Ok(())
    }

    /// Every hook of the engine and of its frames.
    pub(crate) fn hooks(&self) -> impl Iterator<Item = &Hook> {
        let own = [
            &self.exit_stub.on_frame,
            &self.exit_stub.on_entry,
            &self.bailout.start,
            &self.bailout.finish,
            &self.exceptions.catch,
            &self.exceptions.uncaught,
            &self.label.enter,
            &self.label.leave,
            &self.suppress.enter,
            &self.suppress.leave,
            &self.profiler_start.each_activation,
        ];
        self.frames.values().flat_map(|frame| frame.hooks()).chain(own)
    }
}

impl Life<'_> {
    /// A name that means nothing is left for the code that uses it to report.
    fn run(&mut self, hook: &Hook) -> Result<(), Error> {
        for action in hook {
            let at = &action.origin;
            let stores: Vec<(&String, Option<&Value>)> = match &action.value {
                Action::Set(stores) => {
                    stores.iter().map(|(name, value)| (name, Some(value))).collect()
                }
                Action::Add(sums) => sums.keys().map(|name| (name, None)).collect(),
                _ => continue,
            };
            for (name, value) in stores {
                let word = self.engine.stored_slot(name, Some(self.shape)).unwrap_or_default();
                let operand = value.map_or(word.map(Operand::Slot), |value| {
                    self.engine.operand(value, Some(self.shape)).ok()
                });
                operand.into_iter().try_for_each(|operand| self.read(operand, at))?;
                if let Some(word) = word {
                    self.require_pushed(word, at)?;
                    self.stored[word] = true;
                }
            }
        }
        Ok(())
    }

    fn read(&self, operand: Operand<'_>, at: &Origin) -> Result<(), Error> {
        let find = |slot| self.shape.words.iter().position(|word| *word == slot);
        let word = match operand {
            Operand::Slot(word) => Some(word),
            Operand::ReturnAddress => find(Slot::ReturnAddress),
            Operand::CallerFp => find(Slot::SavedFp),
            _ => None,
        };
        let Some(word) = word else { return Ok(()) };
        self.require_pushed(word, at)?;
        if self.stored[word] {
            return Ok(());
        }
        let (kind, slot) = (self.name, &self.shape.words[word]);
        Err(Error::at(at, format!("this reads the slot `{slot}` of `{kind}` before it is stored")))
    }

    fn require_pushed(&self, word: usize, at: &Origin) -> Result<(), Error> {
        if word < self.pushed {
            return Ok(());
        }
        let (kind, slot) = (self.name, &self.shape.words[word]);
        Err(Error::at(
            at,
            format!(
                "this uses the slot `{slot}` of `{kind}` before it is stored: the hook runs as soon as the frame has its address, and that slot lies lower"
            ),
        ))
    }
}
