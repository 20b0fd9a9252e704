//! Translates a row of a call frame table into a rule.

use alloc::boxed::Box;

use gimli::{
    AArch64, CfaRule, CommonInformationEntry, RegisterRule, UnwindExpression, UnwindSection,
    UnwindTableRow,
};

use super::section::{Bytes, Storage};
use crate::native::table::{Base, Expression, Rule, VG, Value};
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
        if self.arch == Arch::Aarch64
            && let Some(state) = row.register(AArch64::RA_SIGN_STATE)
        {
            self.declare_signature(&state, &mut rule)?;
        }
        rule.overwritten_by_call = Some(Register(column.0)).filter(|&r| self.is_general(r));
        for (number, how) in row.registers() {
            let register = Register(number.0);
            // "Same value" is the default, so for the stack pointer it means the CFA, as in libgcc.
            let is_followed =
                self.is_general(register) || (self.arch, register) == (Arch::Aarch64, VG);
            if *number != column && is_followed && *how != RegisterRule::SameValue {
                rule.restore(register, self.value(*number, how)?);
            }
        }
        Ok(rule)
    }

    /// Bit 0 of `RA_SIGN_STATE` says that the return address is signed. Cranelift sets it by an
    /// expression, where compilers toggle it.
    fn declare_signature(&self, state: &RegisterRule<usize>, rule: &mut Rule) -> gimli::Result<()> {
        if let RegisterRule::Constant(state) = state {
            rule.signed = state & 1 == 1;
        } else if *state != RegisterRule::SameValue {
            let value = self.value(AArch64::RA_SIGN_STATE, state)?;
            let constant = match &value {
                Value::Undefined => Some(0),
                Value::IsExpression(expression) => expression.constant(),
                _ => None,
            };
            match constant {
                Some(state) => rule.signed = state & 1 == 1,
                None => rule.sign_state = Some(Box::new(value)),
            }
        }
        Ok(())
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
