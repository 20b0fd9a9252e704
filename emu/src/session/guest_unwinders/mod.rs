//! Calls the unwinders that are functions of the guest.
//!
//! A walk runs on a twin of the machine, while the program's own processor waits in its hook. So the
//! program runs the same instructions at the same times, whatever a walk does.

mod answer;
mod call;
mod functions;
mod trampoline;

use std::ops::Range;

use call::{Call, Trouble};
pub(super) use functions::{Functions, Inits, check_preloaded};
use trampoline::Trampoline;
use unwind_core::{Arch, Os, Process, UnwindError, View};

use super::{error::Error, modules::Modules, panel::Panel};
use crate::{
    code::{Code, Stepper, Symbols},
    judge::Walk,
    linux::{Kernel, trampoline_code},
    model::{Options, PAGE, Program, Sampler, Subject},
    oracle::{Context, SelfMarks},
    tracee::{
        Tracee,
        unicorn::{Access, Area, Machine, STACK},
    },
};

/// What only the twin has mapped, above the program's stack and with gaps between.
const OWN_STACK: Range<u64> = STACK.end + 0x10_0000..STACK.end + 0x20_0000;
const FRAMES: Range<u64> = STACK.end + 0x30_0000..STACK.end + 0x60_0000;
const TRAMPOLINE: Range<u64> = STACK.end + 0x70_0000..STACK.end + 0x70_0000 + PAGE;

/// With less room than this under sp, the handler runs on a stack of its own.
const LEAST_ROOM: u64 = 128 << 10;
const LEAST_CAPACITY: usize = 512;

/// The samplers under which a subject is judged.
pub(super) fn samplers(subject: &Subject<'_>, options: &Options) -> Vec<Sampler> {
    let mut samplers = options.samplers.clone();
    samplers.retain(|&sampler| subject.guest.is_none() || sampler != Sampler::Copy);
    // One run is left to hold the error.
    if samplers.is_empty() { options.samplers.clone() } else { samplers }
}

/// Refuses a subject that cannot be judged on this program.
pub(super) fn check(
    program: &Program,
    subjects: &[Subject<'_>],
    options: &Options,
) -> Result<(), Error> {
    let is_marked = program.launch.as_ref().is_some_and(|launch| launch.marks_scripts);
    for subject in subjects {
        let (name, is_of_scripts) = (subject.name.clone(), subject.unwinder.view() == View::Script);
        let why = match &subject.guest {
            _ if is_marked && !is_of_scripts => return Err(Error::NotOfScripts(name)),
            None => continue,
            Some(_) if program.is_native() => {
                "and only the emulator can undo what it does: leave out --native"
            }
            Some(_) if program.process.os != Os::Linux => "which must be a Linux program",
            Some(_) if is_of_scripts && !is_marked => {
                "which must have scripts that mark themselves"
            }
            Some(_) if subject.all_registers => "and recovers no registers",
            Some(_) if samplers(subject, options).contains(&Sampler::Copy) => {
                "and so cannot have the `copy` sampler"
            }
            Some(_) => continue,
        };
        return Err(Error::GuestUnwinder(name, why));
    }
    Ok(())
}

/// The thread that is interrupted, and its process.
pub(super) struct Interrupted<'a> {
    pub(super) machine: &'a Machine,
    pub(super) code: &'a mut Code,
    pub(super) kernel: &'a mut Kernel,
    pub(super) modules: &'a Modules,
    pub(super) context: &'a Context<'a>,
    pub(super) marks: Option<&'a SelfMarks>,
    pub(super) pc: u64,
    /// The instructions that have run and the time that has passed idle, as of the last pause.
    pub(super) clock: (u64, u64),
}

pub(super) struct Walker {
    twin: Stepper,
    own: Vec<(Range<u64>, Area)>,
    trampoline: Trampoline,
    /// For each guest unwinder, its address and the most instructions of a walk that has ended.
    functions: Vec<(u64, u64)>,
}

impl Walker {
    pub(super) fn new(
        program: &Program,
        machine: &Machine,
        functions: &Functions,
    ) -> Result<Self, Error> {
        let arch = machine.arch();
        let symbols = Symbols::new(
            &Program::new("", Process::new(arch, Os::Linux), 0),
            Process::new(arch, Os::Linux),
        );
        let code =
            Code::new(symbols, &Options::default()).map_err(|it| Error::Decoder(arch, it))?;
        let twin = Stepper::new(machine.twin(program.signs_pointers)?, code);
        let zeros = |access| machine.memory().zeros(access);
        let text = zeros(Access { read: true, write: false, execute: true });
        text.store.write(TRAMPOLINE.start, &trampoline_code(arch).concat())?;
        let own = vec![
            (OWN_STACK, zeros(Access::DATA)),
            (FRAMES, zeros(Access::DATA)),
            (TRAMPOLINE, text),
        ];
        let trampoline = Trampoline::default();
        Ok(Self {
            twin,
            own,
            trampoline,
            functions: functions.walks.iter().map(|&it| (it, 0)).collect(),
        })
    }

    /// Leaves each guest unwinder's answer with its judges. Says whether one had to wait for another thread.
    pub(super) fn ask(
        &mut self,
        panel: &mut Panel<'_, '_>,
        at: &mut Interrupted<'_>,
    ) -> Result<bool, Error> {
        let all = panel.subjects.iter().zip(&mut *panel.judges);
        let guests =
            all.filter_map(|(subject, judges)| Some((subject.guest.as_ref()?.view, judges)));
        let mut is_contended = false;
        for (index, (view, judges)) in guests.enumerate() {
            for judge in judges {
                if let Some(walk) = &mut judge.walk {
                    self.walk((index, view, judge.sampler), at, walk)?;
                    is_contended |= walk.ending.is_none();
                }
            }
        }
        Ok(is_contended)
    }

    fn walk(
        &mut self,
        (index, view, sampler): (usize, View, Sampler),
        at: &mut Interrupted<'_>,
        walk: &mut Walk,
    ) -> Result<(), Error> {
        let (twin, (function, longest)) = (&mut self.twin, &mut self.functions[index]);
        twin.machine.imitate(at.machine, &self.own)?;
        (twin.pc, (twin.instructions, twin.idle)) = (at.pc, at.clock);
        if let Some(marks) = at.marks {
            twin.machine.write(marks.word, &[0; 4])?;
        }
        let own = TRAMPOLINE.start + trampoline_code(at.machine.arch())[0].len() as u64;
        let home =
            self.trampoline.of_library(&at.code.symbols).or(at.kernel.trampoline()).unwrap_or(own);
        let capacity = (2 * at.context.stack(view).len()).next_power_of_two().max(LEAST_CAPACITY);
        let context = at.kernel.push_sample(twin, (*function, home), handler_stack(sampler, at));
        let arguments =
            [context.ok_or(Error::CannotStart(*function))?, FRAMES.start, capacity as u64];
        for (&register, value) in
            twin.machine.arch().argument_registers(Os::Linux).iter().zip(arguments)
        {
            twin.machine.set_register(register, value)?;
        }

        let mut call = Call::new(twin, at, home, (capacity, *longest));
        let result = call.run();
        walk.allocation = call.allocation();
        *longest = (*longest).max(if result.is_ok() { call.spent() } else { 0 });
        call.roll_back();
        walk.frames.clear();
        walk.ending = match result {
            Ok(count) => {
                Some(answer::read((count, capacity), view, &twin.machine, at, &mut walk.frames))
            }
            Err(Trouble::Crash(why)) => Some(Err(UnwindError::Crashed(why))),
            Err(Trouble::Contended) => None,
        };
        Ok(twin.machine.undo()?)
    }
}

/// The address under which the signal frame goes.
fn handler_stack(sampler: Sampler, at: &Interrupted<'_>) -> u64 {
    let top = at.machine.sp().wrapping_sub(if at.machine.arch() == Arch::X86_64 { 128 } else { 0 });
    let floor = top.saturating_sub(LEAST_ROOM);
    let has_room = at.context.bounds().contains(&floor)
        && at.machine.memory().reach(floor, LEAST_ROOM, |access| access.write) == LEAST_ROOM;
    if sampler == Sampler::Signal && has_room { top } else { OWN_STACK.end }
}
