//! Writes a scenario as something that runs outside Stepwind.
//!
//! An [`executable`] is for real hardware, gdb and objdump. Its code and data keep their addresses,
//! and its stack is the process's own. A [`Script`] is for a real engine.

mod elf;
mod javascript;
mod start;

use elf::{PAGE, Part};
pub use javascript::Script;
use stepwind_emu::{
    Program,
    program::{Function, Segment},
};
use unwind_core::Section;

use crate::{
    Error,
    assembler::{join_eh_frames, sframe},
};

/// The bytes of an ELF file with the program's code, data, symbols, DWARF and SFrame tables as they
/// are at the start. It exits with 0, or with 1 if the entry's result is not the predicted one.
///
/// ```
/// use stepwind_scenarios::{export, files::{Document, Shelf}, suite::Suite};
///
/// let yaml = "functions: { main: { kind: native, body: [work: 1] } }";
/// let scenario = Document::from_text(Shelf::Library, "one.yaml".as_ref(), yaml)?;
/// let compiled = Suite::of(scenario, Default::default())?.cases()[0].compile()?;
/// assert!(export::executable(&compiled.program)?.starts_with(b"\x7fELF"));
/// # Ok::<(), stepwind_scenarios::Error>(())
/// ```
pub fn executable(program: &Program) -> Result<Vec<u8>, Error> {
    let Some(prediction) = &program.prediction else {
        return Err(Error::new(format!("`{}` is a binary already", program.name)));
    };
    if !program.signals.is_empty() {
        return Err(Error::new(format!(
            "`{}` has `signals`, which no executable can be sent at an instruction",
            program.name
        )));
    }
    let mut segments: Vec<_> = program.segments.iter().filter(|s| !s.range.is_empty()).collect();
    segments.sort_by_key(|segment| segment.range.start);
    let end = segments.last().map_or(PAGE, |last| last.range.end).next_multiple_of(PAGE);
    let start = start::link(program, prediction.result, end)?;
    let start_code = Segment::code(end, start.code);
    let start_function = Function::new(Program::ROOT, start_code.range.clone());

    // Tools read one `.eh_frame`, and C++ and the JIT each have their own.
    let modules = program.process.modules.iter().chain(&start.module);
    let tables: Vec<_> = modules.filter_map(|module| module.section("eh_frame")).collect();

    let segments = segments.into_iter().chain([&start_code]);
    let mut parts: Vec<_> = segments.map(|segment| part(program, segment)).collect();
    let mut tables = join_eh_frames(&tables, end + PAGE);
    if let Some(version) = program.process.modules.iter().find_map(sframe::Version::of) {
        sframe::append(program.process.arch, version, &mut tables);
    }
    parts.extend(tables.into_iter().map(table));
    let functions: Vec<_> = program.functions.iter().chain([&start_function]).collect();
    elf::write(program.process.arch, end, &parts, &functions)
        .map_err(|cause| Error::new(format!("cannot export `{}`: {cause}", program.name)))
}

fn part(program: &Program, segment: &Segment) -> Part {
    let name = match (segment.executable, segment.writable) {
        (true, _) if program.process.jit_region.contains(&segment.range.start) => ".text.jit",
        (true, _) => ".text",
        (false, true) => ".data",
        (false, false) => ".rodata",
    };
    let mut segment = segment.clone();
    segment.data.resize((segment.range.end - segment.range.start) as usize, 0);
    Part { name: name.into(), segment }
}

fn table(section: Section) -> Part {
    let segment = Segment::constant(section.address, section.data.to_vec());
    Part { name: section.name, segment }
}
