//! Starts a scenario inside a dynamically linked process, which has a guest unwinder's library.

use unwind_core::Os;

use super::{
    boot,
    ending::missing_library,
    error::Error,
    guest::{End, Guest},
    guest_unwinders::{Functions, check_preloaded},
    limits::MAX_UNJUDGED,
    modules::Modules,
};
use crate::{
    code::{Code, Event},
    linux,
    load::{Carrier, root},
    model::{Launch, Options, Program},
    tracee::unicorn::{Access, Machine},
};

/// Leaves the guest at the root's first instruction, with every library and unwinder initialised.
pub(super) fn start<'p>(program: &'p Program, options: &Options) -> Result<Guest<'p>, Error> {
    let (arch, host) = (program.process.arch, program.host.clone().unwrap_or_default());
    let carrier = Carrier::of(program).ok_or(Error::CannotStart(program.entry))?;
    let first = root::code(carrier.root).start;
    let launch = Launch { image: Some(carrier.file(arch, first).into()), ..host };
    let mut guest = boot::start(program, &launch, options)?;

    let (segment, module) = root::image(arch, Os::Linux, carrier.root);
    let machine = &mut guest.stepper.machine;
    machine.memory_mut().unmap(carrier.span.clone());
    machine.load(&program.segments.iter().chain([&segment]).collect::<Vec<_>>())?;
    for page in Carrier::table_pages(program).map(|page| page..page + crate::model::PAGE) {
        if machine.memory().is_free(&page) {
            let area = machine.memory().zeros(Access { read: true, ..Access::default() });
            machine.memory_mut().map(page, area);
        }
    }
    let code = &mut guest.stepper.code;
    code.apply(Event::Mapped(module));
    code.apply(Event::Added(vec![root::function(carrier.root)]));
    code.watch(first);
    publish(&carrier, &guest.stepper.machine, &guest.stepper.code)?;

    let mut modules = Modules::of_libraries();
    if let Err(error) = initialise(&mut guest, (&launch, options), &mut modules, first) {
        let lines = guest.kernel.iter().flat_map(|kernel| kernel.record().output.last_lines());
        let error = Box::new(Error::BeforeScenario(error.into()));
        return Err(Error::Explained { error, notes: lines.collect() });
    }
    guest.kernel.iter_mut().for_each(linux::Kernel::end_other_threads);
    root::prepare(&mut guest.stepper.machine, program)?;
    (guest.stepper.pc, guest.carried) = (first, Some((carrier, modules)));
    Ok(guest)
}

/// Brings the tables in the guest's memory up to date.
pub(super) fn publish(carrier: &Carrier, machine: &Machine, code: &Code) -> Result<(), Error> {
    let parts = carrier.publish(&code.symbols.process().modules);
    Ok(parts.iter().try_for_each(|(address, bytes)| machine.memory().write(*address, bytes))?)
}

fn initialise(
    guest: &mut Guest<'_>,
    (launch, options): (&Launch, &Options),
    modules: &mut Modules,
    home: u64,
) -> Result<(), Error> {
    run_to(home, guest, launch, modules)?;
    check_preloaded(launch, modules)?;
    for init in Functions::find(options, modules, &guest.stepper.code.symbols)?.inits {
        let saved = guest.stepper.machine.save()?;
        guest.stepper.machine.prepare_call(&[], home)?;
        guest.stepper.pc = init;
        run_to(home, guest, launch, modules)?;
        guest.stepper.machine.restore(&saved)?;
    }
    Ok(())
}

fn run_to(
    home: u64,
    guest: &mut Guest<'_>,
    launch: &Launch,
    modules: &mut Modules,
) -> Result<(), Error> {
    loop {
        let end = guest.dash(|pc| pc == home)?;
        let Guest { stepper, kernel: Some(kernel), .. } = guest else { return Ok(()) };
        for event in kernel.take_events() {
            match event {
                linux::Event::Executable { file, offset, address } => {
                    modules.map((&file, offset, address), (kernel, launch), &mut stepper.code)?;
                }
                linux::Event::Unmapped(range, had_code) if !range.contains(&home) => {
                    modules.unmap(range, had_code, &mut stepper.code);
                }
                _ => {}
            }
        }
        match end {
            End::Stopped => return Ok(()),
            End::Exited(status) => {
                let missing =
                    missing_library(&kernel.record(), modules, launch, &stepper.code.symbols);
                return Err(missing.unwrap_or(Error::NeverEntered(status)));
            }
            End::Paused if stepper.instructions > MAX_UNJUDGED => {
                let place = stepper.code.symbols.describe(stepper.pc, &stepper.machine);
                return Err(Error::TooManyInstructions { limit: MAX_UNJUDGED, place });
            }
            End::Paused => guest.deliver_signals()?,
        }
    }
}
