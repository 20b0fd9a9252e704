//! The two things about an ELF file that only running a little of it can tell.

use std::{fmt::Display, ops::ControlFlow};

use unwind_core::{Arch, Os, Process, Register};

use super::{LoadError, image::Image, root};
use crate::{
    code::{Code, Flow, Pause, Site, Stepper, Symbols},
    model::{HWCAP, Options, Program, StartUp},
    tracee::{Tracee, unicorn::Machine},
};

const MAX_INSTRUCTIONS: u64 = 1_000_000;

/// Calls each IFUNC's resolver and stores its choice. One that fails, as glibc's do without the
/// dynamic linker, leaves an unresolved import.
pub(super) fn resolve_indirect(image: &mut Image) -> Result<(), LoadError> {
    let slots = std::mem::take(&mut image.indirect);
    if slots.is_empty() {
        return Ok(());
    }
    let choices: Vec<_> = rehearse(image, |stepper| {
        let resolve = |&(slot, resolver)| {
            let choice = call(stepper, resolver, &[HWCAP])?;
            // A later resolver may call through this slot.
            stepper.machine.write(slot, &choice.to_le_bytes()).ok().and(Some(choice))
        };
        slots.iter().map(resolve).collect()
    })?;
    for ((slot, resolver), choice) in slots.into_iter().zip(choices) {
        let value = choice.unwrap_or_else(|| {
            let symbol = image.symbols.iter().find(|s| s.is_indirect && s.address == resolver);
            image.import(&symbol.map_or("an IFUNC".into(), |symbol| symbol.name.clone()))
        });
        image.write(slot, value)?;
    }
    Ok(())
}

/// Finds a stripped executable's `main`: `_start` hands it to the C library as the first argument.
pub(super) fn find_main(image: &Image, start_up: &StartUp) -> Result<Option<u64>, LoadError> {
    let first = image.arch.argument_registers(Os::Linux)[0];
    let passes_code = |machine: &Machine, site: &Site| {
        matches!(site.instruction.flow, Flow::Call | Flow::Jump)
            && image.code.iter().any(|code| code.contains(&machine.register(first)))
    };
    let main = rehearse(image, |stepper| {
        stepper.machine.push(&start_up.stack(image.arch, stepper.machine.sp())).ok()?;
        run_until(stepper, start_up.entry, passes_code)?;
        Some(stepper.machine.register(first))
    })?;
    Ok(main.map(|main| past_wrapper(image, start_up.entry, main).unwrap_or(main)))
}

/// On aarch64 glibc passes `__wrap_main`, at the end of `_start`: a landing pad, then `b main`.
fn past_wrapper(image: &Image, start: u64, main: u64) -> Option<u64> {
    let is_in_start = image.arch == Arch::Aarch64 && main.wrapping_sub(start) < 0x40;
    let branch = i32::from_le_bytes(*image.bytes_from(main + 4)?.first_chunk()?);
    let distance = i64::from(branch << 6 >> 4);
    (is_in_start && branch >> 26 == 0b101).then(|| (main + 4).wrapping_add_signed(distance))
}

/// Runs from `pc` to the first instruction at which `is_done`, if it gets there.
fn run_until(
    stepper: &mut Stepper,
    pc: u64,
    is_done: impl Fn(&Machine, &Site) -> bool,
) -> Option<()> {
    let mut steps = 0;
    stepper.pc = pc;
    let pause = stepper.run(|machine, code, site, _| {
        steps += 1;
        match is_done(machine, &code.sites[site]) {
            false if steps <= MAX_INSTRUCTIONS => ControlFlow::Continue(()),
            is_done => ControlFlow::Break(is_done),
        }
    });
    matches!(pause, Pause::Stopped(true)).then_some(())
}

/// Calls a function, and then puts the registers back as they were.
fn call(stepper: &mut Stepper, function: u64, arguments: &[u64]) -> Option<u64> {
    let saved = stepper.machine.save().ok()?;
    stepper.machine.prepare_call(arguments, root::START).ok()?;
    let returned = run_until(stepper, function, |_, site| site.pc == root::START);
    let result = stepper.machine.register(Register(0));
    stepper.machine.restore(&saved).ok().and(returned).and(Some(result))
}

/// Puts a copy of the image in a machine with no operating system.
fn rehearse<T>(image: &Image, act: impl FnOnce(&mut Stepper) -> T) -> Result<T, LoadError> {
    let Image { arch, os, .. } = *image;
    let failed = |error: &dyn Display| LoadError::Emulator(error.to_string());
    let program = Program::new("", Process::new(arch, os), 0);
    let code = Code::new(Symbols::new(&program, program.process.clone()), &Options::default());
    let code = code.map_err(|error| failed(&error))?;

    let (root, _) = root::image(arch, os, root::BASE);
    let thread = image.thread.iter().map(|(_, data)| data);
    let segments: Vec<_> = image.segments.iter().chain(thread).chain([&root]).collect();
    let mut machine = Machine::new(arch, &segments, false).map_err(|error| failed(&error))?;
    if let Some((pointer, _)) = image.thread {
        machine.set_thread_pointer(os, pointer).map_err(|error| failed(&error))?;
    }
    Ok(act(&mut Stepper::new(machine, code)))
}
