//! Compiles a few functions with Cranelift for both architectures, and reports where the unwind
//! tables that it emits hold.
//!
//!     cargo run --features cranelift --example cranelift

use std::error::Error;

use cranelift_codegen::{
    Context,
    cursor::{Cursor, FuncCursor},
    gimli::{
        LittleEndian,
        write::{Address, EhFrame, EndianVec, FrameTable},
    },
    ir::{self, AbiParam, InstBuilder, Signature, StackSlotData, StackSlotKind, Value, types::I64},
    isa::{self, CallConv, unwind::UnwindInfo},
    settings::{self, Configurable},
};
use stepwind_emu::{Options, Program, Report, Subject, check, load::RawCode, render::Text};
use unwind_core::{
    Arch, Os,
    native::{Dwarf, FramePointer},
};

/// Emits the body of a function from one integer to another.
type Body = fn(&mut FuncCursor<'_>, Value);

/// Each has a page of its own, so a call needs no relocation.
const FUNCTIONS: [(&str, CallConv, Body); 5] = [
    ("entry", CallConv::SystemV, entry),
    ("keeps_values", CallConv::SystemV, keeps_values),
    ("large_frame", CallConv::SystemV, large_frame),
    ("tail_caller", CallConv::Tail, tail_caller),
    ("leaf", CallConv::Tail, leaf),
];

fn main() -> Result<(), Box<dyn Error>> {
    let mut runs = Vec::new();
    for arch in Arch::ALL {
        let subjects = &mut [
            Subject::new("dwarf", Box::new(Dwarf::default())),
            Subject::new("frame-pointer", Box::new(FramePointer::default())),
        ];
        runs.extend(check(&compile(arch)?, subjects, &Options::default()));
    }
    let report = Report::new(runs);
    print!("{}", Text::new(&report).page());
    if report.has_errors() { Err("a run did not finish".into()) } else { Ok(()) }
}

fn compile(arch: Arch) -> Result<Program, Box<dyn Error>> {
    let mut flags = settings::builder();
    flags.set("opt_level", "speed")?;
    // Tail calls need them.
    flags.enable("preserve_frame_pointers")?;
    let isa = isa::lookup_by_name(&format!("{arch}-unknown-linux-gnu"))?;
    let isa = isa.finish(settings::Flags::new(flags))?;

    let mut code = RawCode::new("cranelift", arch, Os::Linux);
    let mut table = FrameTable::default();
    let cie = table.add_cie(isa.create_systemv_cie().ok_or("no CIE")?);
    for (index, (name, convention, body)) in FUNCTIONS.into_iter().enumerate() {
        let mut context = Context::for_function(function(convention, body));
        let compiled = context.compile(&*isa, &mut Default::default()).map_err(|e| e.inner)?;
        code = code.function(name, address(index), compiled.code_buffer());
        if let Some(UnwindInfo::SystemV(info)) = compiled.create_unwind_info(&*isa)? {
            table.add_fde(cie, info.to_fde(Address::Constant(address(index))));
        }
    }
    let mut eh_frame = EhFrame(EndianVec::new(LittleEndian));
    table.write_eh_frame(&mut eh_frame)?;
    code = code.section(".eh_frame", address(FUNCTIONS.len()), eh_frame.slice());
    Ok(code.load("entry", &[3])?)
}

fn address(index: usize) -> u64 {
    0x10_0000 + 0x1000 * index as u64
}

fn signature(convention: CallConv) -> Signature {
    let integer = vec![AbiParam::new(I64)];
    Signature { params: integer.clone(), returns: integer, call_conv: convention }
}

fn function(convention: CallConv, body: Body) -> ir::Function {
    let mut function = ir::Function::with_name_signature(Default::default(), signature(convention));
    let block = function.dfg.make_block();
    let argument = function.dfg.append_block_param(block, I64);
    let mut cursor = FuncCursor::new(&mut function);
    cursor.insert_block(block);
    body(&mut cursor, argument);
    function
}

fn callee(at: &mut FuncCursor<'_>, name: &str) -> (ir::SigRef, Value) {
    let index = FUNCTIONS.iter().position(|function| function.0 == name).expect("a listed name");
    let signature = at.func.import_signature(signature(FUNCTIONS[index].1));
    (signature, at.ins().iconst(I64, address(index) as i64))
}

fn call(at: &mut FuncCursor<'_>, name: &str, argument: Value) -> Value {
    let (signature, target) = callee(at, name);
    let call = at.ins().call_indirect(signature, target, &[argument]);
    at.func.dfg.first_result(call)
}

fn entry(at: &mut FuncCursor<'_>, n: Value) {
    let result = call(at, "keeps_values", n);
    at.ins().return_(&[result]);
}

/// Two values live across calls, so it saves registers.
fn keeps_values(at: &mut FuncCursor<'_>, n: Value) {
    let first = call(at, "large_frame", n);
    let second = call(at, "leaf", first);
    let sum = at.ins().iadd(first, second);
    let result = at.ins().imul(sum, n);
    at.ins().return_(&[result]);
}

fn large_frame(at: &mut FuncCursor<'_>, _: Value) {
    let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 70_000, 3);
    let slot = at.func.create_sized_stack_slot(slot);
    let buffer = at.ins().stack_addr(I64, slot, 0);
    let result = call(at, "tail_caller", buffer);
    at.ins().return_(&[result]);
}

fn tail_caller(at: &mut FuncCursor<'_>, n: Value) {
    let (signature, target) = callee(at, "leaf");
    at.ins().return_call_indirect(signature, target, &[n]);
}

fn leaf(at: &mut FuncCursor<'_>, n: Value) {
    let result = at.ins().imul(n, n);
    at.ins().return_(&[result]);
}
