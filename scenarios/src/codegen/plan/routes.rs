//! Which glue each call goes through.

use unwind_core::KindId;

use super::{FunctionId, Plan, Site};
use crate::{
    Error,
    engine::{Builder, Circumstances, EnteredBy, Role, TableEntry},
    yaml::Origin,
};

/// A call on its way to its callee.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: FunctionId,
    /// The kind that the callee will run in.
    pub tier: KindId,
    /// How many arguments it was written with.
    pub args: u8,
    /// The op at which the callee continues, if it is already running in the interpreter.
    pub osr: Option<usize>,
    /// The glue that is still to come.
    pub via: Vec<KindId>,
}

impl Call {
    /// One with no glue.
    pub fn direct(site: &Site, tier: KindId) -> Self {
        Self { callee: site.callee, tier, args: site.args, osr: None, via: Vec::new() }
    }

    /// The kind of the next frame that it builds.
    pub fn first_frame(&self, plan: &Plan<'_>) -> KindId {
        self.via
            .iter()
            .copied()
            .find(|&kind| plan.frame(kind).role != Role::Adapter)
            .unwrap_or(self.tier)
    }
}

impl Plan<'_> {
    /// The call that `site` makes from `from`, with its callee running in `tier`.
    pub fn route(
        &self,
        from: KindId,
        site: &Site,
        tier: KindId,
        osr: Option<usize>,
        origin: &Origin,
    ) -> Result<Call, Error> {
        let (engine, callee) = (self.engine, &self[site.callee]);
        let special = osr.map(|_| "osr").or(callee.is_generator.then_some("resume"));
        let circumstances = Circumstances {
            args: special.map_or(site.args, |_| callee.params),
            params: callee.params,
            word: special.map(str::to_owned).or(site.word.clone()),
        };
        let Some(rule) = engine.rule(from, tier, &circumstances).map(|index| &engine.calls[index])
        else {
            let (from, to) = (engine.name(from), engine.name(tier));
            let hint = "a list keeps the rules that it overrides only if it has `inherit`";
            return Err(Error::at(
                origin,
                format!("the engine has no rule in `calls` from `{from}` to `{to}`: {hint}"),
            ));
        };
        let mut via = engine.via(rule)?;
        for pair in [&[from], &via[..], &[tier]].concat().windows(2) {
            if engine.frame(pair[0]).role.is_cpp() && !engine.frame(pair[1]).role.is_called_as_cpp()
            {
                let (from, to) = (engine.name(pair[0]), engine.name(pair[1]));
                return Err(Error::at(
                    &rule.origin,
                    format!("`{from}` is C++, so it needs an entry frame to call `{to}`"),
                ));
            }
        }
        // Code that builds its callee's frame has nothing to adapt.
        if osr.is_some() || self.resumes_in_caller(site.callee) {
            via.pop_if(|last| self.frame(*last).role == Role::Adapter);
        }
        Ok(Call { osr, via, ..Call::direct(site, tier) })
    }

    /// The same for a tail call. Between JIT tiers with one header it needs no glue.
    pub fn tail_route(
        &self,
        from: KindId,
        site: &Site,
        tier: KindId,
        origin: &Origin,
    ) -> Result<Call, Error> {
        let (old, new) = (self.frame(from), self.frame(tier));
        if old.role == Role::Native {
            return self.route(from, site, tier, None, origin);
        }
        let is_direct = self.has_same_header(from, tier) && old.tracked == new.tracked;
        let call = if is_direct {
            Call::direct(site, tier)
        } else {
            self.route(from, site, tier, None, origin)?
        };
        let next = call.via.first().copied().unwrap_or(tier);
        let problem = if !is_direct && self.engine.frames.values().any(|frame| frame.tracked) {
            Some("the exit stub does not expect that, so give both the same header")
        } else if self.frame(next).role.is_called_as_cpp()
            || self.frame(next).entered_by == EnteredBy::Jump
        {
            Some("that is not JIT code which a call could enter")
        } else {
            self.engine.obstacle(&self.shapes, from, call.first_frame(self))
        };
        problem.map_or(Ok(call), |problem| {
            let (from, to) = (self.engine.name(from), self.engine.name(next));
            Err(Error::at(
                origin,
                format!("a `{from}` frame cannot make a tail call to `{to}`: {problem}"),
            ))
        })
    }

    /// Whether the code that resumes `function` also builds its frame. A frame of fixed shape is
    /// always built by code of its own kind.
    pub fn resumes_in_caller(&self, function: FunctionId) -> bool {
        let (routine, frame) = (&self[function], self.frame(self[function].kind));
        let by_caller = self.engine.resumed_by == Builder::Caller
            && frame.table_entry() != TableEntry::FixedShape;
        routine.is_generator && frame.role == Role::Script && by_caller
    }
}
