//! The `.mark_*` directives, which speak to the oracle.

use stepwind_emu::program::{Mark, Operand};
use unwind_core::KindId;

use super::{
    labels::Labels,
    operands::{Directive, Operands},
};
use crate::assembler::Checked;

pub(super) const DIRECTIVES: &[Directive<Mark<String>>] = &[
    (".mark_push_script", |o| {
        let script = value(o, |labels, name| known("script", name, labels.names.script(name)))?;
        Ok(Mark::PushScript { script, tier: tier(o)?, inlined: o.flag("inlined")? })
    }),
    (".mark_push_label", |o| {
        let label = value(o, |labels, text| known("label", text, labels.names.label(text)))?;
        Ok(Mark::PushLabel { label })
    }),
    (".mark_settle", |_| Ok(Mark::Settle)),
    (".mark_leave", |_| Ok(Mark::Leave)),
    (".mark_pop", |_| Ok(Mark::Pop)),
    (".mark_pop_after_jump", |_| Ok(Mark::PopAfterJump)),
    (".mark_change_tier", |o| {
        Ok(Mark::ChangeTier { tier: tier(o)?, frames: o.optional(Operands::integer)?.unwrap_or(1) })
    }),
    (".mark_push_frame", |o| {
        let (return_address, below) = (address(o)?, o.integer()?);
        let scripts = o.optional(Operands::integer)?.unwrap_or(0);
        Ok(Mark::PushFrame { return_address, below, scripts })
    }),
    (".mark_set_return_address", |o| address(o).map(Mark::SetReturnAddress)),
    (".mark_pops_arguments", |o| o.integer().map(Mark::PopsArguments)),
    (".mark_move_frame", |o| o.integer().map(Mark::MoveFrame)),
    (".mark_unwind_to", |o| Ok(Mark::UnwindTo { keep: o.integer()? })),
];

/// A register, or a name that `resolve` turns into a label.
fn value(
    operands: &mut Operands<'_, '_>,
    resolve: fn(&Labels<'_>, &str) -> Checked<String>,
) -> Checked<Operand<String>> {
    let arch = operands.parser.arch;
    match operands.advance()?.take_word(|name| arch.register(&name)) {
        Some(register) => Ok(Operand::Register(register)),
        None => resolve(&operands.parser.labels, &operands.tokens.name()?).map(Operand::Constant),
    }
}

fn address(operands: &mut Operands<'_, '_>) -> Checked<Operand<String>> {
    value(operands, |labels, name| labels.resolve(name))
}

fn tier(operands: &mut Operands<'_, '_>) -> Checked<KindId> {
    let name = operands.name()?;
    known("tier", &name, operands.parser.labels.names.tier(&name))
}

fn known<T>(what: &str, name: &str, found: Option<T>) -> Checked<T> {
    found.ok_or_else(|| format!("unknown {what} `{name}`"))
}
