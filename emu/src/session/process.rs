//! What only a launched program has: modules that come and go, and a choice of when to judge.

use std::{collections::BTreeSet, ops::Range};

use super::{error::Error, generated::Generated, modules::Modules, window::Window};
use crate::{
    code::Code,
    linux::{Event, Kernel},
    model::Launch,
};

pub(super) struct Process<'p> {
    pub(super) launch: &'p Launch,
    pub(super) window: Window<'p>,
    pub(super) modules: Modules,
    /// The program's entry point, and whether the dynamic linker has got there.
    pub(super) entry: u64,
    pub(super) has_entered: bool,
    /// The scripts and the regions that its marks can name.
    pub(super) marked_names: BTreeSet<String>,
}

impl<'p> Process<'p> {
    /// The process is at its first instruction, `pc`.
    pub(super) fn new(launch: &'p Launch, (pc, entry): (u64, u64), code: &mut Code) -> Self {
        let mut modules = Modules::default();
        modules.has_interpreter = pc != entry;
        code.watch(entry);
        let window = Window::new(launch.first_judged());
        Self { launch, window, modules, entry, has_entered: false, marked_names: BTreeSet::new() }
    }

    /// Takes account of a change to the address space.
    pub(super) fn remap(
        &mut self,
        event: Event,
        kernel: &Kernel,
        code: &mut Code,
        generated: &mut Generated<'_>,
    ) -> Result<(), Error> {
        if let Event::Executable { file, offset, address } = event {
            if let Some((module, is_program)) =
                self.modules.map((&file, offset, address), (kernel, self.launch), code)?
            {
                self.window.map(module, is_program.then_some(self.entry), code);
                generated.watch(&module.functions, code);
            }
        } else if let Event::Unmapped(range, had_code) = event {
            self.unmap((range, had_code), code, generated);
        }
        Ok(())
    }

    pub(super) fn unmap(
        &mut self,
        (range, had_code): (Range<u64>, bool),
        code: &mut Code,
        generated: &mut Generated<'_>,
    ) {
        for range in self.modules.unmap(range, had_code, code) {
            self.window.unmap(&range);
            generated.unmap(&range);
        }
    }
}
