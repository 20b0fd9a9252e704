//! Which DWARF rules each version of SFrame cannot state. No walk depends on this.

use alloc::{format, string::String};

use crate::native::table::{Base, Rule, Value};
use crate::{Arch, Register};

/// The first thing that `rule` says and this version cannot, such as "the CFA is r11+8".
pub(super) fn exceeded_by(rule: &Rule, arch: Arch, version: u8) -> Option<String> {
    if rule.return_address == Value::Undefined {
        return (version == 1).then(|| "the frame has no caller".into());
    }
    if rule.interrupted && version < 3 {
        return Some("the frame is a signal's".into());
    }
    if rule.sign_state.is_some() {
        return Some("the return address is signed only at times".into());
    }
    // A PLT's CFA depends on the pc, which repeating rows can follow.
    if matches!(&rule.cfa, Value::IsExpression(expression) if expression.reads_pc(arch)) {
        return None;
    }

    let (sp, fp) = (arch.stack_pointer(), arch.frame_pointer());
    let of = |register: Register| {
        let stated = rule.registers.iter().find(|it| it.0 == register).map(|it| it.1.simplified());
        stated.filter(|value| *value != Value::register_plus(register, 0))
    };
    let (cfa, return_address) = (rule.cfa.simplified(), rule.return_address.simplified());
    let is_slot = |value: &Value| matches!(value, Value::At(Base::Cfa, _));
    let is_flexible =
        |value: &Value| version >= 3 && matches!(value.base(), Some(Base::Register(_)));
    let beyond = |name: &str, value: &Value| {
        Some(format!("{name} is {}", value.describe_saved(arch).trim_start_matches("= ")))
    };

    let is_usual = matches!(cfa, Value::Is(Base::Register(base), _) if base == sp || base == fp);
    if !is_usual && !is_flexible(&cfa) {
        return beyond("the CFA", &cfa);
    }
    let is_usual = return_address == Rule::leaf(arch, rule.method).return_address
        || is_slot(&return_address) && (arch == Arch::Aarch64 || version >= 3);
    if !is_usual && !is_flexible(&return_address) {
        return beyond("the return address", &return_address);
    }
    if let Some(value) = of(sp).filter(|it| *it != Value::Is(Base::Cfa, 0) && *it != cfa) {
        return beyond(sp.name(arch), &value);
    }
    match of(fp)? {
        value if !is_slot(&value) && !is_flexible(&value) => beyond(fp.name(arch), &value),
        // A word is known by its place, so the third needs a second.
        _ if version < 3 && !is_slot(&return_address) => {
            Some(format!("{} is saved while the return address is not", fp.name(arch)))
        }
        _ => None,
    }
}
