//! The `.seh_*` directives, as LLVM spells them.

use std::ops::Range;

use unwind_core::Register;

use super::operands::{Directive, Operands};
use crate::assembler::{Bank, Checked, Seh, Store, encode::x86_64_number, tokens::Token};

pub(super) const BOTH: &[Directive<Seh>] = &[
    (".seh_proc", |o| o.optional(Operands::name).map(|_| Seh::StartProc)),
    (".seh_endproc", |_| Ok(Seh::EndProc)),
    (".seh_endprologue", |_| Ok(Seh::EndPrologue)),
    (".seh_startepilogue", |_| Ok(Seh::StartEpilogue)),
    (".seh_endepilogue", |_| Ok(Seh::EndEpilogue)),
    (".seh_startchained", |_| Ok(Seh::StartChained)),
    (".seh_endchained", |_| Ok(Seh::EndChained)),
    (".seh_stackalloc", |o| o.integer().map(Seh::StackAlloc)),
    (".seh_pushframe", |o| o.flag("code").map(|error_code| Seh::PushFrame { error_code })),
];

pub(super) const X86_64: &[Directive<Seh>] = &[
    (".seh_pushreg", |o| general(o).map(Seh::PushReg)),
    (".seh_setframe", |o| Ok(Seh::SetFrame(general(o)?, o.integer()?))),
    (".seh_savereg", |o| Ok(Seh::SaveReg(general(o)?, o.integer()?))),
    (".seh_savexmm", |o| Ok(Seh::SaveXmm(numbered(o, "xmm", 0..16)?, o.integer()?))),
];

pub(super) const AARCH64: &[Directive<Seh>] = &[
    (".seh_save_r19r20_x", |o| pre_indexed(store(o, Bank::X, 19, Some(20)))),
    (".seh_save_fplr", |o| store(o, Bank::X, 29, Some(30)).map(Seh::Store)),
    (".seh_save_fplr_x", |o| pre_indexed(store(o, Bank::X, 29, Some(30)))),
    (".seh_save_reg", |o| callee_saved(o, Bank::X, 1).map(Seh::Store)),
    (".seh_save_reg_x", |o| pre_indexed(callee_saved(o, Bank::X, 1))),
    (".seh_save_regp", |o| callee_saved(o, Bank::X, 2).map(Seh::Store)),
    (".seh_save_regp_x", |o| pre_indexed(callee_saved(o, Bank::X, 2))),
    (".seh_save_lrpair", |o| {
        callee_saved(o, Bank::X, 2).map(|store| Seh::Store(Store { second: Some(30), ..store }))
    }),
    (".seh_save_freg", |o| callee_saved(o, Bank::D, 1).map(Seh::Store)),
    (".seh_save_freg_x", |o| pre_indexed(callee_saved(o, Bank::D, 1))),
    (".seh_save_fregp", |o| callee_saved(o, Bank::D, 2).map(Seh::Store)),
    (".seh_save_fregp_x", |o| pre_indexed(callee_saved(o, Bank::D, 2))),
    (".seh_save_any_reg", |o| any(o, 1).map(Seh::Store)),
    (".seh_save_any_reg_x", |o| pre_indexed(any(o, 1))),
    (".seh_save_any_reg_p", |o| any(o, 2).map(Seh::Store)),
    (".seh_save_any_reg_px", |o| pre_indexed(any(o, 2))),
    (".seh_save_next", |_| Ok(Seh::SaveNext)),
    (".seh_set_fp", |_| Ok(Seh::SetFp)),
    (".seh_add_fp", |o| o.integer().map(Seh::AddFp)),
    (".seh_nop", |_| Ok(Seh::Nop)),
    (".seh_pac_sign_lr", |_| Ok(Seh::PacSignLr)),
    (".seh_trap_frame", |_| Ok(Seh::Custom(0xe8))),
    (".seh_context", |_| Ok(Seh::Custom(0xea))),
    (".seh_ec_context", |_| Ok(Seh::Custom(0xeb))),
    (".seh_clear_unwound_to_call", |_| Ok(Seh::Custom(0xec))),
];

/// An x86-64 register by name, or by the number that unwind codes give it.
fn general(operands: &mut Operands<'_, '_>) -> Checked<Register> {
    let arch = operands.parser.arch;
    let tokens = operands.advance()?;
    tokens.eat('%');
    let by_number = |token| {
        let is_it =
            |r: &Register| x86_64_number(*r).is_ok_and(|n| token == Token::Integer(n.into()));
        (0..16).map(Register).find(is_it)
    };
    let found = tokens.take_word(|name| arch.register(&name)).or_else(|| tokens.take(by_number));
    found.ok_or_else(|| tokens.expected("a general-purpose register"))
}

fn number(name: &str, prefix: &str) -> Option<u8> {
    match (name, prefix) {
        ("fp", "x") => Some(29),
        ("lr", "x") => Some(30),
        _ => name.strip_prefix(prefix)?.parse().ok(),
    }
}

fn numbered(operands: &mut Operands<'_, '_>, prefix: &str, range: Range<u8>) -> Checked<u8> {
    let tokens = operands.advance()?;
    tokens.eat('%');
    let found = tokens.take_word(|name| number(&name, prefix).filter(|n| range.contains(n)));
    let (first, last) = (range.start, range.end - 1);
    found.ok_or_else(|| tokens.expected(&format!("one of {prefix}{first} to {prefix}{last}")))
}

fn callee_saved(operands: &mut Operands<'_, '_>, bank: Bank, count: u8) -> Checked<Store> {
    let first = match bank {
        Bank::X => numbered(operands, "x", 19..32 - count)?,
        Bank::D | Bank::Q => numbered(operands, "d", 8..17 - count)?,
    };
    store(operands, bank, first, (count == 2).then_some(first + 1))
}

fn any(operands: &mut Operands<'_, '_>, count: u8) -> Checked<Store> {
    let tokens = operands.advance()?;
    let found = tokens.take_word(|name| {
        let banks = [("x", Bank::X), ("d", Bank::D), ("q", Bank::Q)];
        let numbered = |(prefix, bank)| Some((bank, number(&name, prefix).filter(|&n| n < 32)?));
        banks.into_iter().find_map(numbered)
    });
    let (bank, first) = found.ok_or_else(|| tokens.expected("an x, d or q register"))?;
    store(operands, bank, first, (count == 2).then_some(first + 1))
}

fn store(o: &mut Operands<'_, '_>, bank: Bank, first: u8, second: Option<u8>) -> Checked<Store> {
    Ok(Store { bank, first, second, offset: o.integer()?, pre_indexed: false })
}

fn pre_indexed(store: Checked<Store>) -> Checked<Seh> {
    Ok(Seh::Store(Store { pre_indexed: true, ..store? }))
}
