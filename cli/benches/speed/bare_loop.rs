//! The limit to approach: a Unicorn hook that keeps a shadow stack, compares framehop with it, and
//! does nothing else. It shares no code with Stepwind's run, and gets the same help from Unicorn: a
//! stack in host memory, and a TLB that keeps stores fast.

use std::{cell::Cell, ops::Range};

use framehop::{
    ExplicitModuleSectionInfo, FrameAddress, Module, Unwinder,
    aarch64::{UnwindRegsAarch64, UnwinderAarch64},
    x86_64::{UnwindRegsX86_64, UnwinderX86_64},
};
use stepwind_emu::Program;
use unicorn_engine::{
    Mode, Prot, RegisterARM64 as Arm, RegisterX86 as X86, TlbEntry, TlbType, Unicorn,
};
use unwind_core::Arch;

use crate::Result;

const STACK: Range<u64> = 0x7000_0000..0x7001_0000;
const PAGE: u64 = 0x1000;

type Engine<'a> = Unicorn<'a, ()>;

enum Flow {
    Call,
    Return,
    Other,
}

/// Runs the program's entry, which returns to address zero, and gives the number of stops.
pub fn run(program: &Program) -> Result<u64> {
    let stack = vec![Cell::new(0); ((STACK.end - STACK.start) / 8) as usize];
    let read = |engine: &Engine<'_>, register: i32| engine.reg_read(register).unwrap_or(0);
    match program.process.arch {
        Arch::X86_64 => {
            let mut engine = Unicorn::new(unicorn_engine::Arch::X86, Mode::MODE_64)?;
            engine.reg_write(X86::RSP, STACK.end - 8)?;
            engine.reg_write(X86::RDI, program.arguments[0])?;
            let flow = |code: &[u8]| match code {
                [0xe8, ..] => Flow::Call,
                [0xff, operand, ..] | [0x41, 0xff, operand, ..] if operand & 0x38 == 0x10 => {
                    Flow::Call
                }
                [0xc3, ..] => Flow::Return,
                _ => Flow::Other,
            };
            step::<UnwinderX86_64<_>>(engine, program, &stack, flow, move |engine, pc| {
                UnwindRegsX86_64::new(
                    pc,
                    read(engine, X86::RSP.into()),
                    read(engine, X86::RBP.into()),
                )
            })
        }
        Arch::Aarch64 => {
            let mut engine = Unicorn::new(unicorn_engine::Arch::ARM64, Mode::ARM)?;
            engine.reg_write(Arm::SP, STACK.end)?;
            engine.reg_write(Arm::X0, program.arguments[0])?;
            let flow = |code: &[u8]| match code {
                [_, _, _, 0x94..=0x97, ..] | [_, _, 0x3f, 0xd6, ..] => Flow::Call,
                [_, _, 0x5f, 0xd6, ..] => Flow::Return,
                _ => Flow::Other,
            };
            step::<UnwinderAarch64<_>>(engine, program, &stack, flow, move |engine, _| {
                let [lr, sp, fp] = [Arm::LR, Arm::SP, Arm::FP].map(|id| read(engine, id.into()));
                UnwindRegsAarch64::new(lr, sp, fp)
            })
        }
    }
}

fn step<'a, U>(
    mut engine: Engine<'a>,
    program: &'a Program,
    stack: &'a [Cell<u64>],
    flow: impl Fn(&[u8]) -> Flow + 'a,
    registers: impl Fn(&Engine<'_>, u64) -> U::UnwindRegs + 'a,
) -> Result<u64>
where
    U: Unwinder<Module = Module<Vec<u8>>, Cache: Default> + Default + 'a,
{
    let text = program.segments.iter().find(|segment| segment.executable).ok_or("no code")?;
    map(&mut engine, program, stack)?;
    let (mut unwinder, mut cache) = (U::default(), U::Cache::default());
    unwinder.add_module(module(&program.process.modules[0]));

    let counts = std::rc::Rc::new(Cell::new((0, 0)));
    let (totals, mut shadow) = (counts.clone(), Vec::new());
    engine.add_code_hook(1, 0, move |engine, pc, size| {
        let mut registers = registers(engine, pc);
        let mut read = |address: u64| {
            stack.get((address.wrapping_sub(STACK.start) / 8) as usize).map(Cell::get).ok_or(())
        };
        let mut at = FrameAddress::from_instruction_pointer(pc);
        let mut callers = shadow.iter().rev();
        let exact = loop {
            let caller = unwinder.unwind_frame(at, &mut registers, &mut cache, &mut read);
            match (
                caller.ok().flatten().and_then(FrameAddress::from_return_address),
                callers.next(),
            ) {
                (Some(caller), Some(&expected)) if caller.address() == expected => at = caller,
                (caller, expected) => break caller.is_none() && expected.is_none(),
            }
        };
        let (stops, inexact) = counts.get();
        counts.set((stops + 1, inexact + u64::from(!exact)));
        match flow(&text.data[(pc - text.range.start) as usize..]) {
            Flow::Call => shadow.push(pc + u64::from(size)),
            Flow::Return => _ = shadow.pop(),
            Flow::Other => {}
        }
    })?;
    engine.emu_start(program.entry, 0, 0, 0)?;
    match totals.get() {
        (stops, 0) => Ok(stops),
        (stops, inexact) => {
            Err(format!("the bare loop is wrong at {inexact} of {stops} stops").into())
        }
    }
}

#[allow(unsafe_code)]
fn map<'a>(engine: &mut Engine<'a>, program: &Program, stack: &'a [Cell<u64>]) -> Result<()> {
    let image = &program.process.modules[0].range;
    let start = image.start / PAGE * PAGE;
    engine.mem_map(start, image.end.next_multiple_of(PAGE) - start, Prot::ALL)?;
    for segment in program.segments.iter().filter(|s| image.contains(&s.range.start)) {
        engine.mem_write(segment.range.start, &segment.data)?;
    }
    let (data, host) = (Prot::READ | Prot::WRITE, stack.as_ptr().cast_mut().cast());
    // SAFETY: `stack` is as long as `STACK`, outlives the engine, and is made of cells, which may
    // change while they are borrowed.
    unsafe { engine.mem_map_ptr(STACK.start, STACK.end - STACK.start, data, host)? };
    engine.ctl_set_tlb_type(TlbType::VIRTUAL)?;
    engine.add_tlb_hook(1, 0, move |_, paddr, _| {
        Some(TlbEntry { paddr, perms: if STACK.contains(&paddr) { data } else { Prot::ALL } })
    })?;
    Ok(())
}

fn module(module: &unwind_core::Module) -> Module<Vec<u8>> {
    let range = |name| module.section(name).map(|s| s.address..s.address + s.data.len() as u64);
    let data = |name| module.section(name).map(|section| section.data.to_vec());
    let sections = ExplicitModuleSectionInfo {
        base_svma: module.base,
        text_svma: range("text"),
        eh_frame_svma: range("eh_frame"),
        eh_frame: data("eh_frame"),
        eh_frame_hdr_svma: range("eh_frame_hdr"),
        eh_frame_hdr: data("eh_frame_hdr"),
        ..Default::default()
    };
    Module::new(module.name.clone(), module.range.clone(), module.base, sections)
}
