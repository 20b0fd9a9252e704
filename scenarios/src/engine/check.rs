//! Rejects an engine whose parts do not fit together.

use unwind_core::{Arch, KindId, jit::Bits};

use super::{Engine, Role, Shape, Slot, shape::spare_register};
use crate::{Error, yaml::Located};

impl Engine {
    /// Checks the whole engine, and gives the shape of each kind.
    pub(crate) fn check(&self, arch: Arch) -> Result<Vec<Shape>, Error> {
        let shapes =
            self.kinds().map(|kind| self.shape(kind, arch)).collect::<Result<Vec<_>, _>>()?;
        self.check_rules()?;
        self.check_descriptor()?;
        self.exit_stub.stops_at.iter().try_for_each(|name| self.kind(name).map(drop))?;
        for (kind, shape) in self.kinds().zip(&shapes) {
            let frame = self.frame(kind);
            frame.clobbers.iter().try_for_each(|name| spare_register(name, arch).map(drop))?;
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
            (frame.role, frame.pops_arguments, pushed, shape.phase, shape.stack_register)
        };
        if self.frame(to).role != Role::Script {
            return Err(Error::at(
                &name.origin,
                format!("a running function cannot move to `{name}`: its role is not `script`"),
            ));
        }
        if self.frame(from).role != Role::Interpreter && header(from) != header(to) {
            let message = format!(
                "a `{}` frame cannot become a `{name}` frame: their headers differ",
                self.name(from)
            );
            return Err(Error::at(&name.origin, message));
        }
        Ok(to)
    }
}
