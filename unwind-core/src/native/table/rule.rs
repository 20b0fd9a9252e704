//! How to get from a frame to its caller, in terms that fit every table format.

use alloc::{boxed::Box, format, string::String, vec::Vec};

use super::{Expression, cursor::Cursor};
use crate::{Arch, Method, Register};

/// aarch64's pseudo-register for the length of a vector, in granules of 8 bytes.
pub(crate) const VG: Register = Register(46);

/// The name of any register that a rule may read.
pub(super) fn name(register: Register, arch: Arch) -> String {
    match register {
        _ if register == Cursor::program_counter(arch) => "pc".into(),
        VG if arch == Arch::Aarch64 => "vg".into(),
        Register(number) => match arch.register_names().get(usize::from(number)) {
            Some(&name) => name.into(),
            None => format!("register {number}"),
        },
    }
}

/// What an offset counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    /// The canonical frame address: the caller's stack pointer just before the call.
    Cfa,
    /// A register, as the frame being left has it.
    Register(Register),
}

/// How to compute one of the caller's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    /// It is lost. For a return address, that marks the root.
    Undefined,
    /// It is this sum.
    Is(Base, i64),
    /// It is in memory at this sum.
    At(Base, i64),
    /// It is the result of the expression.
    IsExpression(Box<Expression>),
    /// It is in memory at the result of the expression.
    AtExpression(Box<Expression>),
}

/// The step from a frame at one code address to its caller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    pub cfa: Value,
    pub return_address: Value,
    /// A register that is not listed keeps its value, but for the stack pointer, which is the CFA.
    pub registers: Vec<(Register, Value)>,
    /// In place of that, every register but the frame pointer is lost.
    pub keeps_only_frame_pointer: bool,
    /// The register that the call left its return address in. The caller's own is not there.
    pub overwritten_by_call: Option<Register>,
    /// The return address carries a signature.
    pub signed: bool,
    /// It also does if this value is odd.
    pub sign_state: Option<Box<Value>>,
    /// The caller made no call: a signal or a trap interrupted it.
    pub interrupted: bool,
    pub method: Method,
}

impl Value {
    /// The contents of `register` plus `offset`.
    pub fn register_plus(register: Register, offset: i64) -> Self {
        Self::Is(Base::Register(register), offset)
    }

    /// What it counts from, if it is a sum.
    pub fn base(&self) -> Option<Base> {
        match self {
            Self::Is(base, _) | Self::At(base, _) => Some(*base),
            _ => None,
        }
    }

    /// The same value with no expression, if that is possible.
    pub fn simplified(&self) -> Self {
        let sum = match self {
            Self::IsExpression(expression) | Self::AtExpression(expression) => expression.sum(),
            _ => None,
        };
        match (self, sum) {
            (Self::IsExpression(_), Some(sum)) => sum,
            (Self::AtExpression(_), Some(Self::Is(base, offset))) => Self::At(base, offset),
            _ => self.clone(),
        }
    }

    /// What follows the name of the thing computed: "= rsp+16", "at CFA-8", "in x30".
    fn describe(&self, arch: Arch) -> String {
        let name = |base: &Base| match base {
            Base::Cfa => "CFA".into(),
            Base::Register(register) => name(*register, arch),
        };
        match self {
            Self::Undefined => "undefined".into(),
            Self::Is(base, offset) => format!("= {}{offset:+}", name(base)),
            Self::At(base, offset) => format!("at {}{offset:+}", name(base)),
            Self::IsExpression(expression) => format!("= {}", expression.describe(arch)),
            Self::AtExpression(expression) => format!("at {}", expression.describe(arch)),
        }
    }

    pub fn describe_saved(&self, arch: Arch) -> String {
        match self {
            Self::Is(Base::Register(register), 0) => format!("in {}", name(*register, arch)),
            _ => self.describe(arch),
        }
    }
}

impl Rule {
    /// A rule that restores no register.
    pub fn new(cfa: Value, return_address: Value, method: Method) -> Self {
        Self {
            cfa,
            return_address,
            registers: Vec::new(),
            keeps_only_frame_pointer: false,
            overwritten_by_call: None,
            signed: false,
            sign_state: None,
            interrupted: false,
            method,
        }
    }

    /// The rule for a function that has not touched the stack or the link register.
    pub fn leaf(arch: Arch, method: Method) -> Self {
        Self::frameless(arch, if arch.link_register().is_some() { 0 } else { 8 }, method)
    }

    /// The CFA is `size` above the stack pointer, and the return address is where the call left it.
    pub fn frameless(arch: Arch, size: i64, method: Method) -> Self {
        let link = arch.link_register();
        let return_address = link.map_or(Value::At(Base::Cfa, -8), |r| Value::register_plus(r, 0));
        let cfa = Value::register_plus(arch.stack_pointer(), size);
        Self { overwritten_by_call: link, ..Self::new(cfa, return_address, method) }
    }

    /// Gives `register` this value in the caller, in place of any given before.
    pub fn restore(&mut self, register: Register, value: Value) {
        self.registers.retain(|(other, _)| *other != register);
        self.registers.push((register, value));
    }

    /// "CFA = rsp+16, return address at CFA-8, rbp at CFA-16".
    pub fn describe(&self, arch: Arch) -> String {
        let mut text = format!(
            "CFA {}, {}return address {}",
            self.cfa.describe(arch),
            if self.signed { "signed " } else { "" },
            self.return_address.describe_saved(arch),
        );
        for (register, value) in &self.registers {
            text += &format!(", {} {}", name(*register, arch), value.describe_saved(arch));
        }
        if let Some(state) = &self.sign_state {
            text += &format!(", signing state {}", state.describe_saved(arch));
        }
        if self.interrupted {
            text += ", caller interrupted";
        }
        text
    }
}
