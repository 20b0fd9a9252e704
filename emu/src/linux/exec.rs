//! Starts a program as `execve` does: it maps the file and its interpreter, and lays out the stack.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    rc::Rc,
};

use goblin::{
    container::{Container, Ctx, Endian},
    elf::{
        Elf, Header, ProgramHeader,
        header::ET_EXEC,
        program_header::{PT_INTERP, PT_LOAD},
    },
};
use unwind_core::Arch;

use super::{
    Kernel, Reason,
    guest::{Call, PATH_MAX},
    memory::{MAP_FIXED, MAP_PRIVATE},
    reply::*,
};
use crate::{
    code::Stepper,
    model::{FirstStack, Launch, PAGE},
    tracee::unicorn::{Access, MappedFile, STACK},
};

/// Where a position-independent executable goes.
const BASE: u64 = 0x5555_5540_0000;
/// Linux's own limit, with a stack of 8 MiB.
const MAX_ARGUMENTS: usize = 2 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ExecError {
    #[error("the program's interpreter, `{}`, is missing", .0.display())]
    NoInterpreter(PathBuf),
    #[error("`{}` {}", .0.display(), .1)]
    Unloadable(PathBuf, String),
    #[error("the arguments and the environment take over {} MiB", MAX_ARGUMENTS >> 20)]
    TooManyArguments,
}

/// An ELF file that has been mapped.
struct Loaded {
    header: Header,
    bias: u64,
    /// The address of its program headers.
    headers: u64,
    interpreter: Option<PathBuf>,
}

impl Kernel {
    /// Leaves the stepper at the first instruction. Returns the program's own entry point.
    ///
    /// On aarch64 an unwinder may look the signal trampoline up in the kernel's library, so a program
    /// that `has_unwinder` is told where that is.
    pub(crate) fn exec(
        &mut self,
        stepper: &mut Stepper,
        launch: &Launch,
        has_unwinder: bool,
    ) -> Result<u64, ExecError> {
        let name = launch.program.file_name().unwrap_or_default();
        self.threads.current_mut().set_name(name.as_bytes());
        let file =
            self.files.executable.as_ref().and_then(|node| node.mapped(&launch.program, false));
        let mut call = Call { kernel: self, stepper, resumed: None };
        let unloadable = |path: &Path, why: &str| ExecError::Unloadable(path.into(), why.into());
        let file = file.ok_or_else(|| unloadable(&launch.program, "cannot be read"))?;
        let program = call.load(&file, BASE).map_err(|why| unloadable(&launch.program, &why))?;
        let entry = program.header.e_entry.wrapping_add(program.bias);

        let (mut first, mut interpreter_base) = (entry, 0);
        if let Some(path) = &program.interpreter {
            let file =
                call.kernel.file(path).ok_or_else(|| ExecError::NoInterpreter(path.clone()))?;
            let loaded = call.load(&file, 0).map_err(|why| unloadable(path, &why))?;
            if loaded.header.e_machine != program.header.e_machine {
                return Err(unloadable(path, "is for another processor than the program"));
            }
            (first, interpreter_base) =
                (loaded.header.e_entry.wrapping_add(loaded.bias), loaded.bias);
        }
        let needs_vdso = has_unwinder && call.arch() == Arch::Aarch64;
        let stack = FirstStack {
            vdso: needs_vdso.then(|| call.trampoline().ok()).flatten().map(|at| at / PAGE * PAGE),
            entry,
            headers: program.headers,
            header_count: program.header.e_phnum,
            interpreter_base,
            owner: call.kernel.files.tree.owner,
            launch: Some(launch),
        };
        let bytes = stack.bytes(call.arch(), STACK.end);
        if bytes.len() > MAX_ARGUMENTS || stepper.machine.push(&bytes).is_err() {
            return Err(ExecError::TooManyArguments);
        }
        stepper.pc = first;
        Ok(entry)
    }
}

/// The `length` bytes at `offset`, if the file has them.
fn part(file: &MappedFile, offset: u64, length: u64) -> Option<Vec<u8>> {
    offset.checked_add(length).filter(|&end| end <= file.length)?;
    let mut bytes = vec![0; length as usize];
    file.contents.read(offset, &mut bytes).ok().and(Some(bytes))
}

fn headers(file: &MappedFile) -> Option<(Header, Vec<ProgramHeader>)> {
    let header = Elf::parse_header(&part(file, 0, 64)?).ok()?;
    let table = part(file, header.e_phoff, 56 * u64::from(header.e_phnum))?;
    let context = Ctx::new(Container::Big, Endian::Little);
    Some((header, ProgramHeader::parse(&table, 0, header.e_phnum.into(), context).ok()?))
}

impl Call<'_> {
    /// Maps a file, at `hint` if it can be anywhere. An error continues a sentence about the file.
    fn load(&mut self, file: &Rc<MappedFile>, hint: u64) -> Result<Loaded, String> {
        let damaged = || "is damaged or truncated, or is no ELF file".to_owned();
        let (header, segments) = headers(file).ok_or_else(damaged)?;
        let loads: Vec<_> =
            segments.iter().filter(|s| s.p_type == PT_LOAD && s.p_memsz > 0).collect();
        let is_sound = |segment: &&ProgramHeader| {
            segment.p_offset.checked_add(segment.p_filesz).is_some_and(|end| end <= file.length)
                && segment.p_filesz <= segment.p_memsz
                && segment.p_vaddr.checked_add(segment.p_memsz).is_some_and(|end| end < 1 << 47)
                && segment.p_vaddr % PAGE == segment.p_offset % PAGE
        };
        let first = loads.first().filter(|_| loads.iter().all(is_sound)).ok_or_else(damaged)?;
        let start = loads.iter().map(|segment| segment.p_vaddr / PAGE * PAGE).min().unwrap_or(0);
        let end = loads.iter().map(|segment| segment.p_vaddr + segment.p_memsz).max().unwrap_or(0);

        let refusal = |error| match error {
            Break::Refused(Reason::Machine(error)) => error.to_string(),
            _ => "asks for addresses that a process cannot have".to_owned(),
        };
        let wanted = if header.e_type == ET_EXEC { start } else { hint };
        let base = self.map(wanted, end - start, Access::default(), MAP_PRIVATE, None);
        let bias = base.map_err(refusal)?.wrapping_sub(start);
        require(header.e_type != ET_EXEC || bias == 0, ENOMEM).map_err(refusal)?;
        for segment in &loads {
            self.load_segment(file, segment, bias).map_err(refusal)?;
        }

        let interpreter =
            segments.iter().find(|segment| segment.p_type == PT_INTERP).map(|segment| {
                let bytes = part(file, segment.p_offset, segment.p_filesz.min(PATH_MAX as u64));
                let path = bytes.as_ref().and_then(|bytes| bytes.split(|&byte| byte == 0).next());
                path.map(|path| OsStr::from_bytes(path).into()).ok_or_else(damaged)
            });
        let holds_table = |s: &&&ProgramHeader| s.file_range().contains(&(header.e_phoff as usize));
        let holder = loads.iter().find(holds_table).unwrap_or(first);
        let headers = holder.p_vaddr.wrapping_sub(holder.p_offset).wrapping_add(header.e_phoff);
        let (headers, interpreter) = (headers.wrapping_add(bias), interpreter.transpose()?);
        Ok(Loaded { header, bias, headers, interpreter })
    }

    fn load_segment(&mut self, file: &Rc<MappedFile>, segment: &ProgramHeader, bias: u64) -> Reply {
        let access =
            Access { read: true, write: segment.is_write(), execute: segment.is_executable() };
        let (address, flags) = (segment.p_vaddr.wrapping_add(bias), MAP_PRIVATE | MAP_FIXED);
        let (start, data_end) = (address / PAGE * PAGE, address + segment.p_filesz);
        let mut zeros = start..address + segment.p_memsz;
        if segment.p_filesz > 0 {
            let source = Some((file.clone(), segment.p_offset / PAGE * PAGE));
            self.map(start, data_end - start, access, flags, source)?;
            zeros.start = data_end.next_multiple_of(PAGE);
            if segment.p_memsz > segment.p_filesz {
                self.memory().write(data_end, &vec![0; (zeros.start - data_end) as usize])?;
            }
        }
        if zeros.is_empty() {
            Ok(0)
        } else {
            self.map(zeros.start, zeros.end - zeros.start, access, flags, None)
        }
    }
}
