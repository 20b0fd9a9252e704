//! Which calls can come back with sp moved, and whether their callers can put that right.

use unwind_core::KindId;

use super::{Call, FunctionId, Op, Plan};
use crate::{Error, engine::Role, yaml::Origin};

impl Plan<'_> {
    /// Whether the next hop of `call` may return with sp where its caller does not expect it.
    pub fn moves_stack(&self, call: &Call) -> bool {
        let first = call.first_frame(self);
        let changes_header = |function| self.moving_tier(&self.tiers(function, first)).is_some();
        // The engine is asked first, since that does not take a look at every op.
        let callee_moves = || {
            self[call.callee].slides || changes_header(None) && changes_header(Some(call.callee))
        };
        self.is_slid_to(&call.via, first)
            || self.frame(first).role == Role::Script && callee_moves()
    }

    /// Why a frame of `kind` cannot make a call that moves the stack, for this `cause`.
    pub fn lacks_frame_pointer(&self, kind: KindId, cause: &str, origin: &Origin) -> Error {
        let name = self.engine.name(kind);
        let remedy = "or else the frame that moves needs `registers.caller-sp` and a slot for that";
        Error::at(
            origin,
            format!("{cause}, so `{name}` needs a frame pointer that survives calls, {remedy}"),
        )
    }

    /// A frame that keeps its caller's sp hides how it was moved, and one that takes nothing stays.
    fn needs_room(&self, kind: KindId) -> bool {
        let shape = self.shape(kind);
        shape.keeps_sp.is_none() && shape.takes_stack()
    }

    fn is_slid_to(&self, via: &[KindId], first: KindId) -> bool {
        via.first().is_some_and(|&adapter| adapter != first) && self.needs_room(first)
    }

    /// One of `tiers` in which a frame that was called as the first may return with sp elsewhere.
    fn moving_tier(&self, tiers: &[KindId]) -> Option<KindId> {
        let first = *tiers.first()?;
        let moves = |tier| self.needs_room(first) || self.needs_room(tier);
        tiers.iter().copied().find(|&tier| !self.has_same_header(first, tier) && moves(tier))
    }

    /// `start`, and each tier that `function`, or any function, may move to from there.
    fn tiers(&self, function: Option<FunctionId>, start: KindId) -> Vec<KindId> {
        let takes =
            |op: Op| function.is_none_or(|it| self[it].lines.iter().any(|line| line.op == op));
        let (mut tiers, mut next) = (vec![start], 0);
        while let Some(&from) = tiers.get(next) {
            let osr =
                self.engine.kinds().filter(|&to| self.has_osr(from, to) && takes(Op::Osr(to)));
            for to in osr
                .chain(self.bails_out_to(from))
                .chain(self.catches_in(from).filter(|_| takes(Op::Catch)))
            {
                if !tiers.contains(&to) {
                    tiers.push(to);
                }
            }
            next += 1;
        }
        tiers
    }

    /// Checks each script's tail calls, in every tier, and notes which may slide their frames.
    pub(super) fn plan_tail_calls(&mut self) -> Result<(), Error> {
        let (mut sliding, mut callers) = (Vec::new(), vec![Vec::new(); self.routines.len()]);
        let mut has_any = false;
        for (function, routine) in
            self.routines().filter(|&(function, _)| !self.is_native(function))
        {
            for line in &routine.lines {
                let Op::TailCall(site) = &line.op else { continue };
                has_any = true;
                for from in self.tiers(Some(function), routine.kind) {
                    for to in self
                        .tier_once_invalid(site.callee)
                        .into_iter()
                        .chain([self[site.callee].kind])
                    {
                        let call = self.tail_route(from, site, to, &line.origin)?;
                        let next = call.via.first().copied().unwrap_or(to);
                        if self.needs_room(from) || self.needs_room(next) || self.moves_stack(&call)
                        {
                            sliding.push(function);
                        } else if call.first_frame(self) == to {
                            callers[site.callee.0].push(function);
                        }
                    }
                }
            }
        }
        self.has_tail_calls = has_any;
        while let Some(function) = sliding.pop() {
            self[function].slides = true;
            sliding.append(&mut callers[function.0]);
        }
        Ok(())
    }

    /// Refuses a rule of the engine's that no caller could follow, whatever the scenario calls.
    pub(super) fn check_callers(&self) -> Result<(), Error> {
        let engine = self.engine;
        let is_plain = |kind| {
            let frame = self.frame(kind);
            let stays =
                frame.role != Role::Script || self.moving_tier(&self.tiers(None, kind)).is_none();
            stays && !frame.tail_calls && !frame.is_sized() && frame.role != Role::Adapter
        };
        if engine.kinds().all(is_plain) {
            return Ok(());
        }
        for (from, to, rule) in engine.chosen_rules() {
            let rule = &engine.calls[rule];
            let chain = [vec![from], engine.via(rule)?, vec![to]].concat();
            for (index, &caller) in chain[..chain.len() - 1].iter().enumerate() {
                if self.frame(caller).role != Role::Adapter {
                    self.check_caller(caller, &chain[index + 1..], &rule.origin)?;
                }
            }
        }
        Ok(())
    }

    fn check_caller(&self, caller: KindId, rest: &[KindId], rule: &Origin) -> Result<(), Error> {
        let (name, next) = (|kind| self.engine.name(kind), self.shape(rest[0]));
        if self.frame(caller).is_sized()
            && (next.takes_stack() || self.frame(rest[0]).role.is_called_as_cpp())
        {
            return Err(self.has_one_size(caller, rest[0], rule));
        }
        let first = rest[usize::from(self.frame(rest[0]).role == Role::Adapter)];
        let (frame, callee) = (self.frame(first), name(first));
        if frame.role.is_cpp()
            || self.shape(caller).frame_pointer.is_some() && self.trusts_frame_pointer(caller)
        {
            return Ok(());
        }
        let (cause, origin) = if self.is_slid_to(rest, first) {
            (format!("`{}` moves sp to make room for `{callee}`", name(rest[0])), rule)
        } else if frame.tail_calls && self.needs_room(first) {
            (format!("a tail call from `{callee}` may move sp"), &frame.origin)
        } else if let Some(tier) = self.moving_tier(&self.tiers(None, first)) {
            (
                format!(
                    "sp moves when `{callee}` becomes `{}`, which has another header",
                    name(tier)
                ),
                &frame.origin,
            )
        } else {
            return Ok(());
        };
        Err(self.lacks_frame_pointer(caller, &cause, origin))
    }

    /// Why a frame that is found by its size cannot call `next`.
    pub fn has_one_size(&self, caller: KindId, next: KindId, origin: &Origin) -> Error {
        let (own, next) = (self.engine.name(caller), self.engine.name(next));
        Error::at(
            origin,
            format!(
                "`{own}` has one size, so it can push nothing for `{next}`, and cannot call C++ itself: put an adapter or other glue between them"
            ),
        )
    }
}
