//! Which frames can take each other's place: in an OSR, a bailout or a tail call.

use unwind_core::KindId;

use super::{Engine, Role, Shape, Slot};
use crate::{Error, yaml::Located};

impl Engine {
    /// Whether callers push the same for two kinds, and get the same back.
    pub(crate) fn has_same_header(&self, shapes: &[Shape], one: KindId, other: KindId) -> bool {
        let header = |kind: KindId| {
            let (frame, shape) = (self.frame(kind), &shapes[usize::from(kind.0)]);
            let pushed = (shape.takes_arguments, &shape.words[..shape.by_caller]);
            (
                frame.role,
                frame.pops_arguments,
                pushed,
                shape.stack_register,
                shape.keeps_sp.is_some(),
            )
        };
        header(one) == header(other)
    }

    /// Why a JIT frame cannot leave its caller to one of another kind.
    pub(crate) fn obstacle(
        &self,
        shapes: &[Shape],
        from: KindId,
        to: KindId,
    ) -> Option<&'static str> {
        let (old, new) = (&shapes[usize::from(from.0)], &shapes[usize::from(to.0)]);
        let has_descriptor =
            |shape: &Shape| shape.words[..shape.by_caller].contains(&Slot::Descriptor);
        if old.stack_register != new.stack_register {
            Some("they use different stack pointers")
        } else if old.phase != new.phase {
            Some(
                "their addresses cannot both be 16-byte aligned, so give them the same `address`, or give the one with no frame pointer `code-table: frame-size`",
            )
        } else if new.words.contains(&Slot::Descriptor)
            && !(has_descriptor(old) && has_descriptor(new))
        {
            Some(
                "nothing would say who its caller is, so give both a `descriptor` above the return address",
            )
        } else if (self.frame(from).tracked || self.frame(to).tracked)
            && !self.has_same_header(shapes, from, to)
        {
            Some("their headers differ, and the last profiling frame does not say which it has")
        } else {
            None
        }
    }

    pub(super) fn check_moves(&self, shapes: &[Shape]) -> Result<(), Error> {
        for kind in self.kinds() {
            let frame = self.frame(kind);
            if let (Some(name), true) =
                (&frame.catches_in, frame.bails_out_to.is_some() || frame.inlines)
            {
                return Err(Error::at(
                    &name.origin,
                    "`catches-in` is for a tier that neither inlines nor bails out",
                ));
            }
            for name in frame.bails_out_to.iter().chain(&frame.catches_in) {
                let lower = self.frame(self.check_move(kind, name, shapes)?);
                if frame.is_shared()
                    || lower.inlines
                    || lower.bails_out_to.is_some()
                    || lower.catches_in.is_some() && frame.catches_in.is_some()
                {
                    let message = "a bailout or a catch goes from compiled code to another tier, which neither inlines nor bails out";
                    return Err(Error::at(&name.origin, message));
                }
            }
        }
        self.osr
            .iter()
            .try_for_each(|osr| self.check_move(self.kind(&osr.from)?, &osr.to, shapes).map(drop))
    }

    fn check_move(
        &self,
        from: KindId,
        name: &Located<String>,
        shapes: &[Shape],
    ) -> Result<KindId, Error> {
        let to = self.kind(name)?;
        let problem = match (self.frame(from).role, self.frame(to).role) {
            (Role::Interpreter, Role::Script) => None,
            (Role::Script, Role::Script) => self.obstacle(shapes, from, to),
            (_, Role::Script) => Some("only a script changes tier"),
            _ => {
                let message =
                    format!("a running function cannot move to `{name}`: its role is not `script`");
                return Err(Error::at(&name.origin, message));
            }
        };
        problem.map_or(Ok(to), |problem| {
            Err(Error::at(
                &name.origin,
                format!("a `{}` frame cannot become a `{name}` frame: {problem}", self.name(from)),
            ))
        })
    }
}
