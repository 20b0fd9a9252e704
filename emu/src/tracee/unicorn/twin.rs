//! A second processor that shares a machine's memory, and whose every effect on it can be undone.
//!
//! It runs while the first is stopped in a hook, so the first never knows.

use std::ops::Range;

use super::{Area, Machine, MachineError};

impl Machine {
    /// It has no address space until [`Machine::imitate`].
    pub(crate) fn twin(&self, signs_pointers: bool) -> Result<Self, MachineError> {
        Self::bare(self.arch, self.memory().pool().clone(), signs_pointers)
    }

    /// Gives a twin the registers and the address space of `original`, with `own` on top, whatever
    /// has been done to either. Then opens the journal.
    pub(crate) fn imitate(
        &mut self,
        original: &Self,
        own: &[(Range<u64>, Area)],
    ) -> Result<(), MachineError> {
        let changed = [self.memory().take_remapped(), original.memory().take_remapped()].concat();
        for range in &changed {
            self.memory_mut().show(range.clone(), original.memory().within(range));
        }
        for part in own.iter().filter(|_| !changed.is_empty()) {
            self.memory_mut().show(part.0.clone(), vec![part.clone()]);
        }
        self.memory().take_remapped();
        self.restore(&original.save()?)?;
        // In the middle of a block the flags are not where a run expects to find them.
        self.set_flags(original.flags()?)?;
        self.memory().pool().open_journal();
        Ok(())
    }

    /// Takes back all that has been written to memory or to a file since [`Machine::imitate`].
    pub(crate) fn undo(&mut self) -> Result<(), MachineError> {
        if self.memory().pool().undo() {
            self.engine.unicorn_mut().ctl_flush_tlb()?;
        }
        Ok(())
    }
}
