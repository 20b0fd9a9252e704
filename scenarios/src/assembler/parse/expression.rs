//! DWARF expressions by the names of their operations: `breg rsp 8, deref, plus_uconst 16`.

use gimli::{constants as dw, leb128::write::Leb128};

use super::{
    operands::{Operands, register},
    unknown,
};
use crate::assembler::{
    Checked,
    tokens::{Tokens, narrow},
};

pub(super) fn read(operands: &mut Operands<'_, '_>) -> Checked<Vec<u8>> {
    Ok(operands.rest(operation)?.concat())
}

/// The operations that call frame information may use, without `DW_OP_`.
fn operations() -> impl Iterator<Item = (&'static str, dw::DwOp)> {
    let codes =
        (dw::DW_OP_deref.0..=dw::DW_OP_lit31.0).chain(dw::DW_OP_breg0.0..=dw::DW_OP_breg31.0);
    let all = codes.map(dw::DwOp).chain([dw::DW_OP_deref_size, dw::DW_OP_nop]);
    all.filter_map(|op| Some((op.static_string()?.strip_prefix("DW_OP_")?, op)))
}

fn operation(operands: &mut Operands<'_, '_>) -> Checked<Vec<u8>> {
    let arch = operands.parser.arch;
    let tokens = operands.advance()?;
    let written = tokens.take_word(Some).ok_or_else(|| tokens.expected("a DWARF operation"))?;
    let name = written.strip_prefix("dw_op_").unwrap_or(&written);
    let signed = |tokens: &mut Tokens<'_>| tokens.integer().map(Leb128::signed);
    if name == "breg" || name == "bregx" {
        let opcode = match narrow::<u8>(register(arch, tokens)?.0.into())? {
            number @ ..32 if name == "breg" => vec![dw::DW_OP_breg0.0 + number],
            number => vec![dw::DW_OP_bregx.0, number],
        };
        return Ok([&opcode, signed(tokens)?.bytes()].concat());
    }
    let Some((_, op)) = operations().find(|known| known.0 == name) else {
        return Err(unknown("DWARF operation", name, operations().map(|op| op.0).chain(["breg"])));
    };
    macro_rules! fixed {
        ($type:ty) => {
            tokens.integer::<$type>()?.to_le_bytes().to_vec()
        };
    }
    let operand = match op {
        dw::DW_OP_const1u | dw::DW_OP_pick | dw::DW_OP_deref_size => fixed!(u8),
        dw::DW_OP_const1s => fixed!(i8),
        dw::DW_OP_const2u => fixed!(u16),
        dw::DW_OP_const2s | dw::DW_OP_skip | dw::DW_OP_bra => fixed!(i16),
        dw::DW_OP_const4u => fixed!(u32),
        dw::DW_OP_const4s => fixed!(i32),
        dw::DW_OP_const8u => fixed!(u64),
        dw::DW_OP_const8s => fixed!(i64),
        dw::DW_OP_constu | dw::DW_OP_plus_uconst => {
            Leb128::unsigned(tokens.integer()?).bytes().into()
        }
        _ if op == dw::DW_OP_consts || name.starts_with("breg") => signed(tokens)?.bytes().into(),
        _ => Vec::new(),
    };
    Ok([vec![op.0], operand].concat())
}
