//! Drops, delays and alters each DWARF rule and Windows unwind code.
//!
//! The generator writes one row after one sort of instruction in every function of a kind, so that
//! is one mutant. In a scenario's assembly each line is its own.

use unwind_core::{Arch, Os, Register};

use super::change::{Change, Class, Found};
use crate::{
    assembler::{Cfi, Item, Listing, Seh, Store},
    yaml::Target,
};

pub(super) fn find(Target { arch, os }: Target, kind: &str, listing: &Listing, found: &mut Found) {
    if !listing.tables {
        return;
    }
    let (mut source, mut after, mut in_epilogue) = (None, "entry", false);
    let mut first_row = true;
    for (index, item) in listing.items.iter().enumerate() {
        let class = match item {
            Item::Source(origin, line) => {
                source = Some((origin, *line));
                continue;
            }
            Item::Seh(edge @ (Seh::StartEpilogue | Seh::EndEpilogue)) => {
                in_epilogue = *edge == Seh::StartEpilogue;
                continue;
            }
            Item::Cfi(Cfi::StartProc | Cfi::EndProc) => continue,
            Item::Cfi(_) => Class::Dwarf,
            // x64's tables do not describe epilogues.
            Item::Seh(_) if os != Os::Windows || in_epilogue && arch == Arch::X86_64 => continue,
            Item::Seh(code) if is_code(code) => Class::Windows,
            _ => {
                after = mnemonic(item).unwrap_or(after);
                continue;
            }
        };
        let (function, place) = match source {
            Some((origin, line)) => (format!("{:?}", origin.line(line)), String::new()),
            None => (kind.into(), format!(" after {after}")),
        };
        if std::mem::take(&mut first_row) {
            let class = if os == Os::Windows { Class::Windows } else { Class::Dwarf };
            let name = format!("{arch} {function}: drop the function's {}", class.name());
            found.add(class, name, Change::NoTables { symbol: listing.symbol.clone() });
        }
        let replace = |items| Change::splice(listing, index..index + 1, items);
        let changes = [
            ("drop", dropped(arch, item).map(replace)),
            ("delay", delayed(arch, listing, index)),
            ("alter", altered(arch, item).map(|item| replace(vec![item]))),
        ];
        let row = describe(arch, item);
        for (verb, change) in changes {
            if let Some(change) = change {
                found.add(class, format!("{arch} {function}: {verb} {row}{place}"), change);
            }
        }
    }
}

/// Whether it is an unwind code, and not the edge of a sequence of them.
fn is_code(seh: &Seh) -> bool {
    !matches!(
        seh,
        Seh::StartProc
            | Seh::EndProc
            | Seh::StartChained
            | Seh::EndChained
            | Seh::EndPrologue
            | Seh::StartEpilogue
            | Seh::EndEpilogue
    )
}

fn mnemonic(item: &Item) -> Option<&str> {
    match item {
        Item::Instruction(text) | Item::Reference(text, _) | Item::TwoReferences(text, _) => {
            text.split_whitespace().next()
        }
        Item::Bytes(_) => Some("bytes"),
        Item::LoadAddress(..) => Some("mov"),
        Item::Jump32(_) => Some("jmp"),
        _ => None,
    }
}

/// ARM64 needs a code for each instruction, so there one that does nothing takes its place.
fn dropped(arch: Arch, row: &Item) -> Option<Vec<Item>> {
    match (arch, row) {
        (_, Item::Seh(Seh::Nop)) => None,
        (Arch::Aarch64, Item::Seh(code)) if !matches!(code, Seh::Custom(_)) => {
            Some(vec![Item::Seh(Seh::Nop)])
        }
        _ => Some(Vec::new()),
    }
}

/// The row at `index`, one instruction late.
fn delayed(arch: Arch, listing: &Listing, index: usize) -> Option<Change> {
    let rest = &listing.items[index..];
    let next = rest.iter().position(|item| mnemonic(item).is_some())?;
    let items = match (arch, &rest[0]) {
        // A code's place in the sequence is its address, so it swaps with the next instruction's.
        (Arch::Aarch64, Item::Seh(_)) => {
            let other = 1 + rest[1..].iter().position(|item| matches!(item, Item::Seh(_)))?;
            let mut items = rest[..=other].to_vec();
            items.swap(0, other);
            let swaps =
                matches!(&items[0], Item::Seh(code) if is_code(code)) && items[0] != rest[0];
            swaps.then_some(items)?
        }
        // Codes must stay in order and in their prologue, so those at its address go with it.
        (Arch::X86_64, Item::Seh(_)) => {
            let (codes, others): (Vec<_>, _) =
                rest[..=next].iter().cloned().partition(|item| matches!(item, Item::Seh(_)));
            [others, codes].concat()
        }
        _ => [&rest[1..=next], &rest[..1]].concat(),
    };
    Some(Change::splice(listing, index..index + items.len(), items))
}

/// The row with its offset one step out, or with another register if it has no offset.
fn altered(arch: Arch, row: &Item) -> Option<Item> {
    let other = |register: Register| {
        arch.callee_saved(Os::Linux).iter().copied().find(|&other| other != register)
    };
    // What the stack pointer moves by must keep it aligned on ARM64.
    let step = if arch == Arch::Aarch64 { 16 } else { 8 };
    Some(match row {
        Item::Cfi(rule) => Item::Cfi(match *rule {
            Cfi::DefCfa(register, offset) => Cfi::DefCfa(register, offset + 8),
            Cfi::DefCfaOffset(offset) => Cfi::DefCfaOffset(offset + 8),
            Cfi::Offset(register, offset) => Cfi::Offset(register, offset - 8),
            Cfi::ValOffset(register, offset) => Cfi::ValOffset(register, offset - 8),
            Cfi::DefCfaRegister(register) => Cfi::DefCfaRegister(other(register)?),
            Cfi::Register(register, holder) => Cfi::Register(register, other(holder)?),
            _ => return None,
        }),
        Item::Seh(code) => Item::Seh(match *code {
            Seh::PushReg(register) => Seh::PushReg(other(register)?),
            Seh::SetFrame(register, offset) => Seh::SetFrame(register, offset + 16),
            Seh::StackAlloc(size) => Seh::StackAlloc(size + step),
            Seh::SaveReg(register, offset) => Seh::SaveReg(register, offset + 8),
            Seh::SaveXmm(number, offset) => Seh::SaveXmm(number, offset + 16),
            Seh::SaveFplrX(size) => Seh::SaveFplrX(size + step),
            Seh::SetFp => Seh::AddFp(step),
            Seh::AddFp(offset) => Seh::AddFp(offset + step),
            Seh::Nop => Seh::StackAlloc(step),
            Seh::PushFrame { error_code } => Seh::PushFrame { error_code: !error_code },
            Seh::Store(store) => Seh::Store(Store { offset: store.offset + step, ..store }),
            _ => return None,
        }),
        _ => return None,
    })
}

/// The row as Rust writes it, but with the names of registers.
fn describe(arch: Arch, row: &Item) -> String {
    let name = |register: Register| register.name(arch);
    match *row {
        Item::Cfi(Cfi::DefCfa(r, offset)) => format!("DefCfa({}, {offset})", name(r)),
        Item::Cfi(Cfi::Offset(r, offset)) => format!("Offset({}, {offset})", name(r)),
        Item::Cfi(Cfi::ValOffset(r, offset)) => format!("ValOffset({}, {offset})", name(r)),
        Item::Cfi(Cfi::Register(r, holder)) => format!("Register({}, {})", name(r), name(holder)),
        Item::Cfi(Cfi::Restore(r)) => format!("Restore({})", name(r)),
        Item::Cfi(Cfi::Undefined(r)) => format!("Undefined({})", name(r)),
        Item::Cfi(Cfi::SameValue(r)) => format!("SameValue({})", name(r)),
        Item::Cfi(Cfi::DefCfaRegister(r)) => format!("DefCfaRegister({})", name(r)),
        Item::Seh(Seh::PushReg(r)) => format!("PushReg({})", name(r)),
        Item::Seh(Seh::SetFrame(r, offset)) => format!("SetFrame({}, {offset})", name(r)),
        Item::Seh(Seh::SaveReg(r, offset)) => format!("SaveReg({}, {offset})", name(r)),
        Item::Cfi(ref rule) => format!("{rule:?}"),
        Item::Seh(ref code) => format!("{code:?}"),
        _ => format!("{row:?}"),
    }
}
