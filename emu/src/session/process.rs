//! What only a launched program has: modules that come and go, and a choice of when to judge.

use std::collections::BTreeSet;

use super::{error::Error, generated::Generated, guest::Guest, modules::Modules, window::Window};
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
    /// The guest is at its first instruction.
    pub(super) fn new(launch: &'p Launch, guest: &mut Guest<'_>) -> Self {
        let mut modules = Modules::default();
        modules.has_interpreter = guest.stepper.pc != guest.entry;
        guest.stepper.code.watch(guest.entry);
        let window = Window::new(launch.first_judged());
        Self {
            launch,
            window,
            modules,
            entry: guest.entry,
            has_entered: false,
            marked_names: BTreeSet::new(),
        }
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
            for range in self.modules.unmap(range, had_code, code) {
                self.window.unmap(&range);
                generated.unmap(&range);
            }
        }
        Ok(())
    }
}
