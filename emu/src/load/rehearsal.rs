//! The two things about an ELF file that only running a little of it can tell.

use std::fmt::Display;

use unwind_core::{Arch, Os, Process};

use super::{LoadError, image::Image};
use crate::{
    code::{Code, Flow, Site, Symbols, execute::Bare, unjudged::Unjudged},
    load::root,
    model::{HWCAP, Options, Program, StartUp},
    tracee::unicorn::Machine,
};

const MAX_INSTRUCTIONS: u64 = 1_000_000;

/// Calls each IFUNC's resolver and stores its choice. One that fails, as glibc's do without the
/// dynamic linker, leaves an unresolved import.
pub(super) fn resolve_indirect(image: &mut Image) -> Result<(), LoadError> {
    let slots = std::mem::take(&mut image.indirect);
    if slots.is_empty() {
        return Ok(());
    }
    let choices: Vec<_> = rehearse(image, |unjudged| {
        let resolve = |&(slot, resolver)| {
            let choice = unjudged.call(resolver, &[HWCAP]).ok()?;
            // A later resolver may call through this slot.
            unjudged.machine.write(slot, &choice.to_le_bytes()).ok().and(Some(choice))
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
    let main = rehearse(image, |unjudged| {
        unjudged.machine.push(&start_up.stack(image.arch, unjudged.machine.sp())).ok()?;
        unjudged.run_until(start_up.entry, passes_code).ok()?;
        Some(unjudged.machine.register(first))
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

/// Puts a copy of the image in a machine with no operating system.
fn rehearse<T>(
    image: &Image,
    act: impl FnOnce(&mut Unjudged<'_, '_>) -> T,
) -> Result<T, LoadError> {
    let Image { arch, os, .. } = *image;
    let failed = |error: &dyn Display| LoadError::Emulator(error.to_string());
    let (program, options) = (Program::new("", Process::new(arch, os), 0), Options::default());
    let code = Code::new(arch, Symbols::new(&program, root::function()), &options);
    let code = &mut code.map_err(|error| failed(&error))?;

    let (root, _) = root::image(arch, os);
    let thread = image.thread.iter().map(|(_, data)| data);
    let segments: Vec<_> = image.segments.iter().chain(thread).chain([&root]).collect();
    let machine = &mut Machine::new(arch, &segments, false).map_err(|error| failed(&error))?;
    if let Some((pointer, _)) = image.thread {
        machine.set_thread_pointer(os, pointer).map_err(|error| failed(&error))?;
    }
    Ok(act(&mut Unjudged {
        machine,
        code,
        host: &mut Bare,
        limit: MAX_INSTRUCTIONS,
        home: root::START,
    }))
}
