//! Sets up the machine, and brings a program to its first stop.

use unwind_core::{Os, Process};

use super::stop_loop::{Panel, Session, Summary};
use crate::{
    code::{
        Code, Symbols,
        execute::{Bare, Host},
        unjudged::Unjudged,
    },
    linux::Kernel,
    load::root,
    model::{Options, Program, StartUp},
    tracee::unicorn::{Machine, SIGNATURE_MASK, STACK},
};

const MAX_START_UP: u64 = 500_000_000;

pub(super) fn run(program: &Program, options: &Options, panel: Panel<'_, '_>) -> Summary {
    start(program, options, panel)
        .unwrap_or_else(|error| Summary { error: Some(error), ..Summary::default() })
}

fn start(program: &Program, options: &Options, panel: Panel<'_, '_>) -> Result<Summary, String> {
    let Process { arch, os, .. } = program.process;
    let limit = arch.argument_registers(os).len();
    if program.arguments.len() > limit {
        return Err(format!("the entry can take at most {limit} arguments on {arch} {os}"));
    }
    let (root_segment, root_module) = root::image(arch, os);
    let segments: Vec<_> = program.segments.iter().chain([&root_segment]).collect();
    let mut machine =
        Machine::new(arch, &segments, program.signs_pointers).map_err(|e| e.to_string())?;
    let symbols = Symbols::new(program, root::function());
    let mut code =
        Code::new(arch, symbols, options).map_err(|e| format!("cannot decode {arch}: {e}"))?;

    if let Some(pointer) = program.thread_pointer {
        machine.set_thread_pointer(os, pointer).map_err(|error| error.to_string())?;
    }
    let host: &mut dyn Host = if program.has_kernel { &mut Kernel::new() } else { &mut Bare };
    if let Some(start_up) = &program.start_up {
        run_to_main(start_up, &mut machine, &mut code, host)?;
    }
    root::prepare(&mut machine, program).map_err(|error| error.to_string())?;

    let mut process = program.process.clone();
    process.modules.push(root_module);
    if program.signs_pointers && process.signature_mask == 0 {
        process.signature_mask = SIGNATURE_MASK;
    }
    Ok(Session::new(&code, options, process, panel).run(&mut machine, &mut code, host))
}

/// Runs until `main` is about to. Its arguments stay in place only if it is the entry.
fn run_to_main(
    start_up: &StartUp,
    machine: &mut Machine,
    code: &mut Code<'_>,
    host: &mut dyn Host,
) -> Result<(), String> {
    machine.push(&start_up.stack(machine.arch(), STACK.end)).map_err(|error| error.to_string())?;
    let mut unjudged = Unjudged { machine, code, host, limit: MAX_START_UP, home: root::START };
    let failed = |error| format!("before `main`, {error}");
    unjudged.run_until(start_up.entry, |_, site| site.pc == start_up.main).map_err(failed)?;
    if let Some(find_fde) = start_up.find_fde {
        let bases = STACK.start;
        unjudged.call(find_fde, &[start_up.main, bases]).map_err(failed)?;
    }
    if code.symbols.program().entry != start_up.main {
        for &register in machine.arch().argument_registers(Os::Linux) {
            machine.set_register(register, 0).map_err(|error| error.to_string())?;
        }
    }
    Ok(())
}
