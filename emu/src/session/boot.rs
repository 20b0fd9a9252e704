//! Sets up the machine, and brings a program to its first instruction, or to the root's.

use std::ops::ControlFlow;

use unwind_core::{Os, Process};

use super::{
    carried,
    error::Error,
    guest::{End, Guest, fail},
    guest_unwinders::Functions,
    limits::MAX_UNJUDGED,
    modules::Modules,
};
use crate::{
    code::{Code, Event, Stepper, Symbols},
    linux::{ExecError, Kernel},
    load::root,
    model::{Launch, Options, Program, StartUp},
    tracee::{
        SIGNATURE_MASK, Tracee,
        unicorn::{Machine, STACK},
    },
};

pub(super) fn boot<'p>(program: &'p Program, options: &Options) -> Result<Guest<'p>, Error> {
    let Process { arch, os, .. } = program.process;
    let limit = arch.argument_registers(os).len();
    if program.arguments.len() > limit {
        return Err(Error::TooManyArguments { limit, arch, os });
    }
    match &program.launch {
        Some(launch) => start(program, launch, options),
        None if program.host.is_some() => carried::start(program, options),
        None => prepare_call(program, options),
    }
}

pub(super) fn start<'p>(
    program: &'p Program,
    launch: &Launch,
    options: &Options,
) -> Result<Guest<'p>, Error> {
    let arch = program.process.arch;
    let machine = Machine::new(arch, &[], program.signs_pointers)?;
    let mut kernel = Kernel::new(&machine, Some(launch))?;
    let mut stepper = Stepper::new(machine, code_map(program, options)?);
    let entry =
        kernel.exec(&mut stepper, launch, !options.guests.is_empty()).map_err(
            |error| match error {
                ExecError::NoInterpreter(path) => {
                    Error::NoInterpreter { path, roots: launch.roots(arch) }
                }
                error => Error::Exec(error),
            },
        )?;
    kernel.next_turn(&mut stepper)?;
    Ok(Guest::new(program, stepper, Some(kernel), entry))
}

fn prepare_call<'p>(program: &'p Program, options: &Options) -> Result<Guest<'p>, Error> {
    let Process { arch, os, .. } = program.process;
    let (root_segment, root_module) = root::image(arch, os, root::BASE);
    let segments: Vec<_> = program.segments.iter().chain([&root_segment]).collect();
    let mut machine = Machine::new(arch, &segments, program.signs_pointers)?;
    if let Some(pointer) = program.thread_pointer {
        machine.set_thread_pointer(os, pointer)?;
    }
    let mut code = code_map(program, options)?;
    code.apply(Event::Mapped(root_module));
    code.apply(Event::Added(vec![root::function(root::BASE)]));

    let mut kernel =
        (program.has_kernel || !program.signals.is_empty() || !options.guests.is_empty())
            .then(|| Kernel::new(&machine, None))
            .transpose()?;
    let mut stepper = Stepper::new(machine, code);
    kernel.as_mut().map(|kernel| kernel.next_turn(&mut stepper)).transpose()?;
    let mut guest = Guest::new(program, stepper, kernel, program.entry);
    if let Some(start_up) = &program.start_up {
        run_to_main(&mut guest, start_up).map_err(|error| Error::BeforeMain(error.into()))?;
    }
    let functions = Functions::find(options, &Modules::default(), &guest.stepper.code.symbols)?;
    for init in functions.inits {
        call_unjudged(&mut guest, init, &[])?;
    }
    root::prepare(&mut guest.stepper.machine, program)?;
    guest.stepper.pc = root::START;
    Ok(guest)
}

pub(super) fn code_map(program: &Program, options: &Options) -> Result<Code, Error> {
    let mut process = program.process.clone();
    if program.signs_pointers && process.signature_mask == 0 {
        process.signature_mask = SIGNATURE_MASK;
    }
    let code = Code::new(Symbols::new(program, process), options);
    code.map_err(|error| Error::Decoder(program.process.arch, error))
}

/// Runs until `main` is about to. Its arguments stay in place only if it is the entry.
fn run_to_main(guest: &mut Guest<'_>, start_up: &StartUp) -> Result<(), Error> {
    let arch = guest.stepper.machine.arch();
    guest.stepper.machine.push(&start_up.stack(arch, STACK.end))?;
    run_unjudged(guest, start_up.entry, start_up.main)?;
    if let Some(find_fde) = start_up.find_fde {
        call_unjudged(guest, find_fde, &[start_up.main, STACK.start])?;
    }
    if guest.program.entry != start_up.main {
        for &register in arch.argument_registers(Os::Linux) {
            guest.stepper.machine.set_register(register, 0)?;
        }
    }
    Ok(())
}

/// Leaves the registers as they were.
fn call_unjudged(guest: &mut Guest<'_>, function: u64, arguments: &[u64]) -> Result<(), Error> {
    let saved = guest.stepper.machine.save()?;
    guest.stepper.machine.prepare_call(arguments, root::START)?;
    run_unjudged(guest, function, root::START)?;
    Ok(guest.stepper.machine.restore(&saved)?)
}

fn run_unjudged(guest: &mut Guest<'_>, from: u64, to: u64) -> Result<(), Error> {
    let mut steps = 0;
    guest.stepper.pc = from;
    let end = guest.run_alone(|machine, code, site| {
        steps += 1;
        if code.sites[site].pc == to {
            ControlFlow::Break(None)
        } else if steps > MAX_UNJUDGED {
            fail(Error::TooManyInstructions {
                limit: MAX_UNJUDGED,
                place: code.describe(site, machine),
            })
        } else {
            ControlFlow::Continue(())
        }
    })?;
    if end == End::Stopped { Ok(()) } else { Err(Error::Exits) }
}
