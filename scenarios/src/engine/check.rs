//! Rejects an engine whose parts do not fit together.

use std::collections::BTreeSet;

use unwind_core::{
    Arch, KindId, Os, Register,
    jit::{Bits, Link},
};

use super::{Engine, EnteredBy, Frame, Role, Shape, Slot, shape::spare_register};
use crate::{Error, yaml::Located};

impl Engine {
    /// Checks the whole engine, and gives the shape of each kind.
    pub(crate) fn check(&self, arch: Arch, os: Os) -> Result<Vec<Shape>, Error> {
        let shapes =
            self.kinds().map(|kind| self.shape(kind, arch)).collect::<Result<Vec<_>, _>>()?;
        self.check_state()?;
        self.check_rules()?;
        self.check_descriptor()?;
        self.check_roles(arch, os)?;
        self.check_registers(arch, &shapes)?;
        self.exit_stub
            .stops_at
            .iter()
            .chain(&self.exit_stub.ends_at)
            .try_for_each(|name| self.kind(name).map(drop))?;
        for (kind, shape) in self.kinds().zip(&shapes) {
            let frame = self.frame(kind);
            if frame.entered_by == EnteredBy::Jump && frame.role.runs_functions() {
                let name = self.name(kind);
                let message =
                    format!("`{name}` runs functions, and only glue is entered by a jump");
                return Err(Error::at(&frame.origin, message));
            }
            if let Some(name) = &frame.keeps_value_in
                && (frame.role != Role::Native
                    || !shape.words.contains(&Slot::Register(name.value.clone())))
            {
                return Err(Error::at(
                    &name.origin,
                    format!("only a native frame with a slot `{name}` can keep its value there"),
                ));
            }
            self.check_stores(kind, shape)?;
        }
        self.check_moves(&shapes)?;
        self.check_glue(&shapes)?;
        self.check_walk(&shapes)?;
        Ok(shapes)
    }

    /// Hooks and unwinders would both use the first of two fields, and leave the other dead.
    fn check_state(&self) -> Result<(), Error> {
        for fields in [&self.state.runtime, &self.state.activation] {
            let mut seen = BTreeSet::new();
            if let Some(name) = fields.iter().find(|name| !seen.insert(*name)) {
                let message = format!("the field `{name}` is in the record twice");
                return Err(Error::at(&fields.origin, message));
            }
        }
        Ok(())
    }

    /// Any system's callee-saved register can be saved, but only this one's can be put to use.
    fn check_roles(&self, arch: Arch, os: Os) -> Result<(), Error> {
        let in_frames =
            self.frames.values().flat_map(|f| f.clobbers.iter().chain(&f.keeps_value_in));
        for name in self.registers.frame.iter().chain(&self.registers.caller_sp).chain(in_frames) {
            if !arch.callee_saved(os).contains(&spare_register(name, arch)?) {
                return Err(Error::at(
                    &name.origin,
                    format!("`{name}` is not callee-saved on {os}"),
                ));
            }
        }
        Ok(())
    }

    /// C++ must get back its callee-saved registers, or the run goes astray or blames an unwinder.
    fn check_registers(&self, arch: Arch, shapes: &[Shape]) -> Result<(), Error> {
        let (_, stack) = self.jit_registers(arch)?;
        let saves = |kind: KindId, register: Register| {
            let shape = &shapes[usize::from(kind.0)];
            shape.words.iter().any(|word| shape.saves(word) == Some(register))
        };
        let require = |kind, name: &Located<String>, register| {
            let kind_name = self.name(kind);
            let message =
                format!("C++ calls `{kind_name}`, so it needs a slot that saves `{name}`");
            if saves(kind, register) { Ok(()) } else { Err(Error::at(&name.origin, message)) }
        };
        let entries = || self.kinds().filter(|&kind| self.frame(kind).role == Role::Entry);
        if let Some(name) = &self.registers.stack {
            entries().try_for_each(|entry| require(entry, name, stack))?;
        }
        if let Some(name) = &self.registers.caller_sp {
            entries().try_for_each(|entry| require(entry, name, spare_register(name, arch)?))?;
        }
        for kind in self.kinds() {
            for name in &self.frame(kind).clobbers {
                let register = spare_register(name, arch)?;
                if self.frame(kind).role.is_called_as_cpp() {
                    require(kind, name, register)?;
                } else if register == stack {
                    let message = format!("`{name}` is the stack pointer of JIT code");
                    return Err(Error::at(&name.origin, message));
                } else {
                    // Even if the frame saves it: a throw leaves without restoring.
                    entries().try_for_each(|entry| require(entry, name, register))?;
                }
            }
        }
        Ok(())
    }

    /// Rejects glue that cannot pass a call on to what follows it.
    fn check_glue(&self, shapes: &[Shape]) -> Result<(), Error> {
        let shape = |kind: KindId| &shapes[usize::from(kind.0)];
        let is_special =
            |frame: &Located<Frame>| frame.role == Role::Adapter || frame.is_shared_glue();
        if !self.frames.values().any(is_special) {
            return Ok(());
        }
        for (_, to, rule) in self.chosen_rules() {
            let (rule, chain) =
                (&self.calls[rule], [self.via(&self.calls[rule])?, vec![to]].concat());
            for (name, pair) in rule.via.iter().zip(chain.windows(2)) {
                let (glue, next) = (self.frame(pair[0]), self.frame(pair[1]));
                let (own, theirs) = (shape(pair[0]), shape(pair[1]));
                let problem = if glue.role == Role::Adapter {
                    if next.role.is_called_as_cpp()
                        || next.role == Role::Adapter
                        || next.entered_by == EnteredBy::Jump
                    {
                        "an adapter jumps to JIT code that is entered by a call, and has a frame"
                    } else if theirs.words.contains(&Slot::Descriptor) {
                        "an adapter does not know its caller, so it cannot write a descriptor"
                    } else if own.stack_register != theirs.stack_register {
                        "they use different stack pointers"
                    } else {
                        continue;
                    }
                } else if glue.shared && (next.role != Role::Script || !theirs.takes_arguments) {
                    "shared glue comes last, before a script that has `arguments`"
                } else if glue.shared && own.stack_register != theirs.stack_register {
                    "they use different stack pointers"
                } else if glue.shared && theirs.link == Link::Descriptor {
                    "shared glue has no one size to write in a descriptor"
                } else {
                    continue;
                };
                let next = self.name(pair[1]);
                return Err(Error::at(
                    &name.origin,
                    format!("`{name}` cannot lead to `{next}`: {problem}"),
                ));
            }
        }
        for kind in self.kinds().filter(|&kind| self.frame(kind).is_shared_glue()) {
            let (frame, shape) = (self.frame(kind), shape(kind));
            let header = &shape.words[..shape.by_caller];
            let has_count = header.contains(&Slot::ArgumentCount)
                || header.contains(&Slot::Descriptor) && self.descriptor.argument_count.is_some();
            let need =
                if !(shape.takes_arguments && has_count && header.contains(&Slot::CalleeToken)) {
                    "its caller must push `arguments`, their count and a `callee-token`"
                } else if frame.frame_pointer.is_none()
                    || frame.pops_arguments
                    || frame.entered_by == EnteredBy::Jump
                {
                    "it needs a `frame-pointer`, and cannot pop arguments or be entered by a jump"
                } else {
                    continue;
                };
            return Err(Error::at(
                &frame.origin,
                format!("`{}` serves every callee, so {need}", self.name(kind)),
            ));
        }
        Ok(())
    }

    fn check_descriptor(&self) -> Result<(), Error> {
        let format = *self.descriptor;
        let mut used = 0;
        for bits in [format.r#type, format.header_words, format.size, format.argument_count]
            .into_iter()
            .flatten()
        {
            let Bits(low, high) = bits;
            if low > high || high > 63 || used & bits.mask() << low != 0 {
                let message =
                    format!("[{low}, {high}] is not a free range of a descriptor's 64 bits");
                return Err(Error::at(&self.descriptor.origin, message));
            }
            used |= bits.mask() << low;
        }
        Ok(())
    }
}
