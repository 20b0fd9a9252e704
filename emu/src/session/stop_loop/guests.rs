//! The stop loop's part in calling guest unwinders.

use super::Session;
use crate::{
    code::{Code, SiteId},
    linux::Kernel,
    load::Carrier,
    model::{program::Signal, report::Doubt},
    session::{
        carried,
        error::Error,
        guest_unwinders::{Functions, Inits, Interrupted, Walker, check_preloaded},
        modules::Modules,
    },
    tracee::{Tracee, unicorn::Machine},
};

#[derive(Default)]
pub(super) struct Guests {
    pub(super) inits: Inits,
    /// The instructions that have run and the time that has passed idle, as of the last pause.
    pub(super) clock: (u64, u64),
    /// In a launched program, they are found where judging first starts.
    functions: Option<Functions>,
    walker: Option<Walker>,
    /// What has carried a scenario into a process, and the libraries of that process.
    carrier: Option<Carrier>,
    libraries: Modules,
}

impl Guests {
    pub(super) fn new(carried: Option<(Carrier, Modules)>) -> Self {
        let (carrier, libraries) = carried.unzip();
        Self { carrier, libraries: libraries.unwrap_or_default(), ..Self::default() }
    }
}

impl Session<'_, '_, '_> {
    /// Control is at a watched instruction. A scenario's code may have changed there, and a launched
    /// program may be about to be judged.
    pub(super) fn prepare_guests(
        &mut self,
        machine: &Machine,
        code: &Code,
        pc: u64,
    ) -> Result<(), Error> {
        let Guests { inits, functions, carrier, .. } = &mut self.guests;
        if let Some(carrier) = carrier {
            carried::publish(carrier, machine, code)?;
        } else if let Some(process) = self.process.as_ref().filter(|it| it.window.opens_at(pc)) {
            if functions.is_none() {
                check_preloaded(process.launch, &process.modules)?;
                *functions = Some(Functions::find(self.options, &process.modules, &code.symbols)?);
            }
            let here = (self.threads.running.id, machine.sp());
            let init = functions.as_ref().and_then(|functions| inits.next(functions, here));
            self.arrived = init.map(|init| Signal::new(pc, init));
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn ask_guests(
        &mut self,
        machine: &Machine,
        code: &mut Code,
        id: SiteId,
        kernel: &mut Option<Kernel>,
    ) -> Result<(), Error> {
        let Some(kernel) = kernel.as_mut().filter(|_| !self.panel.subjects.is_empty()) else {
            return Ok(());
        };
        let Guests { functions, walker, libraries, clock, .. } = &mut self.guests;
        let modules = self.process.as_ref().map_or(&*libraries, |process| &process.modules);
        let walker = match walker {
            Some(walker) => walker,
            None => {
                let find = || Functions::find(self.options, modules, &code.symbols);
                let found = functions.clone().map_or_else(find, Ok)?;
                walker.insert(Walker::new(self.program, machine, &found)?)
            }
        };
        let (context, pc) = (&self.threads.running.context, code.sites[id].pc);
        let marks = self.marked.as_ref().map(|marked| &marked.marks);
        let mut at =
            Interrupted { machine, code, kernel, modules, context, marks, pc, clock: *clock };
        if walker.ask(&mut self.panel, &mut at)? {
            self.doubts.count(self.budget.stops, Doubt::Contended, code.sites[id].function);
        }
        Ok(())
    }
}
