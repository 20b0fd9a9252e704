//! The `.cfi_*` directives.

use gimli::{constants as dw, leb128::write::Leb128};
use unwind_core::{Arch, Register};

use super::{
    expression,
    operands::{Directive, Operands},
};
use crate::assembler::{Cfi, Checked, Item, tokens::narrow};

/// `DW_CFA_AARCH64_negate_ra_state_with_pc`.
const NEGATE_WITH_PC: u8 = 0x2c;

pub(super) const DIRECTIVES: &[Directive<Cfi>] = &[
    (".cfi_startproc", start),
    (".cfi_endproc", |_| Ok(Cfi::EndProc)),
    (".cfi_def_cfa", |o| Ok(Cfi::DefCfa(o.register()?, cfa_offset(o, 0)?))),
    (".cfi_def_cfa_register", |o| o.register().map(Cfi::DefCfaRegister)),
    (".cfi_def_cfa_offset", |o| cfa_offset(o, 0).map(Cfi::DefCfaOffset)),
    (".cfi_adjust_cfa_offset", |o| cfa_offset(o, o.parser.cfa.offset).map(Cfi::DefCfaOffset)),
    (".cfi_offset", |o| Ok(Cfi::Offset(o.register()?, o.integer()?))),
    (".cfi_rel_offset", |o| {
        Ok(Cfi::Offset(o.register()?, plus(o, -i128::from(o.parser.cfa.offset))?))
    }),
    (".cfi_val_offset", |o| Ok(Cfi::ValOffset(o.register()?, o.integer()?))),
    (".cfi_register", |o| Ok(Cfi::Register(o.register()?, o.register()?))),
    (".cfi_restore", |o| each(o, Cfi::Restore)),
    (".cfi_undefined", |o| each(o, Cfi::Undefined)),
    (".cfi_same_value", |o| each(o, Cfi::SameValue)),
    (".cfi_remember_state", remember),
    (".cfi_restore_state", restore),
    (".cfi_return_column", |o| o.register().map(Cfi::ReturnColumn)),
    (".cfi_signal_frame", |_| Ok(Cfi::SignalFrame)),
    (".cfi_negate_ra_state", |o| on_aarch64(o, Cfi::NegateRaState)),
    (".cfi_window_save", |o| on_aarch64(o, Cfi::NegateRaState)),
    (".cfi_b_key_frame", |o| on_aarch64(o, Cfi::BKeyFrame)),
    (".cfi_negate_ra_state_with_pc", |o| on_aarch64(o, Cfi::Escape(vec![NEGATE_WITH_PC]))),
    (".cfi_mte_tagged_frame", |o| on_aarch64(o, Cfi::MteTaggedFrame)),
    (".cfi_escape", |o| o.rest(Operands::integer).map(Cfi::Escape)),
    (".cfi_gnu_args_size", |o| Ok(escape(dw::DW_CFA_GNU_args_size, &[o.integer()?], &[]))),
    (".cfi_def_cfa_expression", |o| with_expression(o, dw::DW_CFA_def_cfa_expression, None)),
    (".cfi_expression", |o| register_expression(o, dw::DW_CFA_expression)),
    (".cfi_val_expression", |o| register_expression(o, dw::DW_CFA_val_expression)),
    (".compact_unwind", |o| o.integer().map(Cfi::CompactEncoding)),
];

/// The CFA's offset, which the relative directives count from.
pub(super) struct Cfa {
    offset: i32,
    remembered: Vec<i32>,
}

impl Cfa {
    pub fn on_entry(arch: Arch) -> Self {
        Self { offset: if arch == Arch::X86_64 { 8 } else { 0 }, remembered: Vec::new() }
    }
}

fn start(operands: &mut Operands<'_, '_>) -> Checked<Cfi> {
    operands.parser.cfa = Cfa::on_entry(operands.parser.arch);
    if !operands.flag("simple")? {
        return Ok(Cfi::StartProc);
    }
    operands.parser.cfa.offset = 0;
    operands.parser.push(Item::Cfi(Cfi::StartProc));
    Ok(Cfi::Simple)
}

fn plus(operands: &mut Operands<'_, '_>, base: i128) -> Checked<i32> {
    narrow(operands.integer::<i128>()? + base)
}

fn cfa_offset(operands: &mut Operands<'_, '_>, base: i32) -> Checked<i32> {
    operands.parser.cfa.offset = plus(operands, base.into())?;
    Ok(operands.parser.cfa.offset)
}

fn remember(operands: &mut Operands<'_, '_>) -> Checked<Cfi> {
    let cfa = &mut operands.parser.cfa;
    cfa.remembered.push(cfa.offset);
    Ok(Cfi::RememberState)
}

fn restore(operands: &mut Operands<'_, '_>) -> Checked<Cfi> {
    let cfa = &mut operands.parser.cfa;
    cfa.offset = cfa.remembered.pop().ok_or("no `.cfi_remember_state` comes before this")?;
    Ok(Cfi::RestoreState)
}

/// One rule for each register of a list. The last is returned.
fn each(operands: &mut Operands<'_, '_>, rule: fn(Register) -> Cfi) -> Checked<Cfi> {
    let mut last = operands.register()?;
    while let Some(next) = operands.optional(Operands::register)? {
        operands.parser.push(Item::Cfi(rule(std::mem::replace(&mut last, next))));
    }
    Ok(rule(last))
}

fn on_aarch64(operands: &Operands<'_, '_>, cfi: Cfi) -> Checked<Cfi> {
    match operands.parser.arch {
        Arch::Aarch64 => Ok(cfi),
        Arch::X86_64 if cfi == Cfi::MteTaggedFrame => Err("only aarch64 tags memory".into()),
        Arch::X86_64 => Err("only aarch64 signs return addresses".into()),
    }
}

fn register_expression(operands: &mut Operands<'_, '_>, opcode: dw::DwCfa) -> Checked<Cfi> {
    let register = operands.register()?;
    with_expression(operands, opcode, Some(register))
}

fn with_expression(
    operands: &mut Operands<'_, '_>,
    opcode: dw::DwCfa,
    register: Option<Register>,
) -> Checked<Cfi> {
    let block = expression::read(operands)?;
    let numbers = register.map(|register| register.0.into()).into_iter();
    Ok(escape(opcode, &numbers.chain([block.len() as u64]).collect::<Vec<_>>(), &block))
}

fn escape(opcode: dw::DwCfa, numbers: &[u64], block: &[u8]) -> Cfi {
    let mut bytes = vec![opcode.0];
    for &number in numbers {
        bytes.extend(Leb128::unsigned(number).bytes());
    }
    bytes.extend(block);
    Cfi::Escape(bytes)
}
