//! Runs unwind codes on symbols instead of values, so that the result is a rule to cache.

use alloc::vec::Vec;

use crate::native::table::{Base, Rule, Value};
use crate::{Arch, Method, Register};

/// A register of the frame being left, plus an offset.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub register: Register,
    pub offset: i64,
}

impl Place {
    pub fn plus(self, bytes: i64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    /// The word that is stored there.
    fn contents(self) -> Value {
        Value::At(Base::Register(self.register), self.offset)
    }
}

/// A prologue, partly undone.
pub(super) struct Undo {
    arch: Arch,
    pub sp: Place,
    loads: Vec<(Register, Place)>,
    pub signed: bool,
}

impl Undo {
    pub fn new(arch: Arch) -> Self {
        let sp = Place { register: arch.stack_pointer(), offset: 0 };
        Self { arch, sp, loads: Vec::new(), signed: false }
    }

    pub fn free(&mut self, bytes: i64) {
        self.sp = self.sp.plus(bytes);
    }

    pub fn load(&mut self, register: Register, from: Place) {
        self.loads.push((register, from));
    }

    pub fn pop(&mut self, register: Register) {
        self.load(register, self.sp);
        self.free(8);
    }

    pub fn has_loaded(&self, register: Register) -> bool {
        self.loads.iter().any(|(loaded, _)| *loaded == register)
    }

    /// The rule, given that what remains is a return.
    pub fn then_return(mut self) -> Rule {
        let link = self.arch.link_register();
        if link.is_none() {
            self.free(8);
        }
        let mut rule = Rule::leaf(self.arch, Method::Windows);
        rule.cfa = Value::register_plus(self.sp.register, self.sp.offset);
        rule.signed = self.signed;
        for &(register, place) in &self.loads {
            let value = if place.register == self.sp.register {
                Value::At(Base::Cfa, place.offset - self.sp.offset)
            } else {
                place.contents()
            };
            if Some(register) == link {
                rule.return_address = value;
            } else {
                rule.restore(register, value);
            }
        }
        rule
    }

    /// The rule, given that what remains is to resume interrupted code whose state is on the stack.
    pub fn then_resume(self, pc: Place, sp: Place) -> Rule {
        let mut rule = Rule::new(sp.contents(), pc.contents(), Method::Windows);
        rule.interrupted = true;
        for (register, place) in self.loads {
            rule.restore(register, place.contents());
        }
        rule
    }
}
