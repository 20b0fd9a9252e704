//! Translates a row of a call frame table into a rule.

use alloc::boxed::Box;

use gimli::{
    AArch64, CfaRule, CommonInformationEntry, RegisterRule, UnwindExpression, UnwindSection,
    UnwindTableRow,
};

use super::section::{Bytes, Storage};
use crate::native::table::{Base, Expression, Rule, Value};
use crate::{Arch, Method, Register};

/// Where a row comes from.
pub(super) struct Origin<'o, 'a, S> {
    pub section: &'o S,
    pub cie: &'o CommonInformationEntry<Bytes<'a>>,
    pub arch: Arch,
    pub bias: u64,
}

impl<'a, S: UnwindSection<Bytes<'a>>> Origin<'_, 'a, S> {
    pub fn rule(&self, row: &UnwindTableRow<usize, Storage>) -> gimli::Result<Rule> {
        let cfa = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                Value::register_plus(Register(register.0), *offset)
            }
            CfaRule::Expression(expression) => Value::IsExpression(self.expression(expression)?),
        };
        let column = self.cie.return_address_register();
        let return_address = row.register(column).unwrap_or(RegisterRule::SameValue);
        let mut rule = Rule::new(cfa, self.value(column, &return_address)?, Method::Dwarf);
        rule.interrupted = self.cie.is_signal_trampoline();
        rule.signed = self.arch == Arch::Aarch64
            && row.register(AArch64::RA_SIGN_STATE) == Some(RegisterRule::Constant(1));
        rule.overwritten_by_call = Some(Register(column.0)).filter(|&r| self.is_general(r));
        for (number, how) in row.registers() {
            let register = Register(number.0);
            // "Same value" is the default, so for the stack pointer it means the CFA, as in libgcc.
            if *number != column && self.is_general(register) && *how != RegisterRule::SameValue {
                rule.restore(register, self.value(*number, how)?);
            }
        }
        Ok(rule)
    }

    fn is_general(&self, register: Register) -> bool {
        usize::from(register.0) < self.arch.register_names().len()
    }

    fn value(&self, of: gimli::Register, how: &RegisterRule<usize>) -> gimli::Result<Value> {
        Ok(match how {
            RegisterRule::Undefined | RegisterRule::Architectural | RegisterRule::Constant(_) => {
                Value::Undefined
            }
            RegisterRule::SameValue => Value::register_plus(Register(of.0), 0),
            RegisterRule::Offset(offset) => Value::At(Base::Cfa, *offset),
            RegisterRule::ValOffset(offset) => Value::Is(Base::Cfa, *offset),
            RegisterRule::Register(other) => Value::register_plus(Register(other.0), 0),
            RegisterRule::Expression(code) => Value::AtExpression(self.expression(code)?),
            RegisterRule::ValExpression(code) => Value::IsExpression(self.expression(code)?),
        })
    }

    fn expression(&self, expression: &UnwindExpression<usize>) -> gimli::Result<Box<Expression>> {
        let bytecode = expression.get(self.section)?.0.slice().into();
        Ok(Box::new(Expression { bytecode, encoding: self.cie.encoding(), bias: self.bias }))
    }
}
