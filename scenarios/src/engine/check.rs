//! Rejects an engine whose parts do not fit together.

use std::collections::BTreeSet;

use unwind_core::{Arch, KindId, Os, Register, jit::Bits};

use super::{Engine, EnteredBy, Role, Shape, Slot, shape::spare_register};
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
        self.exit_stub.stops_at.iter().try_for_each(|name| self.kind(name).map(drop))?;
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
            if let Some(name) = &frame.bails_out_to {
                let lower = self.check_move(kind, name, &shapes)?;
                if frame.is_shared()
                    || self.frame(lower).inlines
                    || self.frame(lower).bails_out_to.is_some()
                {
                    let message = "a bailout goes from compiled code to a tier that neither inlines nor bails out";
                    return Err(Error::at(&name.origin, message));
                }
            }
        }
        for osr in &self.osr {
            self.check_move(self.kind(&osr.from)?, &osr.to, &shapes)?;
        }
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
        for name in self.registers.frame.iter().chain(in_frames) {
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

    /// A JIT frame that changes tier keeps its place on the stack, and all that its caller pushed.
    fn check_move(
        &self,
        from: KindId,
        name: &Located<String>,
        shapes: &[Shape],
    ) -> Result<KindId, Error> {
        let to = self.kind(name)?;
        let header = |kind: KindId| {
            let (frame, shape) = (self.frame(kind), &shapes[usize::from(kind.0)]);
            let pushed = (shape.takes_arguments, &shape.words[..shape.by_caller]);
            (frame.role, frame.pops_arguments, pushed, shape.stack_register)
        };
        if self.frame(to).role != Role::Script {
            return Err(Error::at(
                &name.origin,
                format!("a running function cannot move to `{name}`: its role is not `script`"),
            ));
        }
        let phase = |kind: KindId| shapes[usize::from(kind.0)].phase;
        let problem = if self.frame(from).role == Role::Interpreter {
            return Ok(to);
        } else if header(from) != header(to) {
            "their headers differ, so give both the same slots above the return address"
        } else if phase(from) != phase(to) {
            "their addresses cannot both be 16-byte aligned, so give them the same `address`"
        } else {
            return Ok(to);
        };
        let message =
            format!("a `{}` frame cannot become a `{name}` frame: {problem}", self.name(from));
        Err(Error::at(&name.origin, message))
    }
}
