//! All that the evaluation knows of an engine.

use std::ops::Index;

use indexmap::IndexMap;
use unwind_core::KindId;

use crate::{
    Error,
    engine::{Engine, Role},
    schema::Function,
    yaml::Origin,
};

pub(super) struct Tier {
    pub is_script: bool,
    pub inlines: bool,
    pub bails_out_to: Option<KindId>,
    pub catches_in: Option<KindId>,
}

pub(super) struct Tiers {
    by_name: IndexMap<String, Tier>,
    osr: Vec<(KindId, KindId)>,
}

impl Tiers {
    pub fn of(engine: &Engine) -> Result<Self, Error> {
        let tiers = engine.frames.iter().map(|(name, frame)| {
            let bails_out_to = frame.bails_out_to.as_ref().map(|to| engine.kind(to)).transpose()?;
            let catches_in = frame.catches_in.as_ref().map(|to| engine.kind(to)).transpose()?;
            let is_script = frame.role != Role::Native;
            Ok((name.clone(), Tier { is_script, inlines: frame.inlines, bails_out_to, catches_in }))
        });
        let osr = engine.osr.iter().map(|osr| Ok((engine.kind(&osr.from)?, engine.kind(&osr.to)?)));
        Ok(Self {
            by_name: tiers.collect::<Result<_, Error>>()?,
            osr: osr.collect::<Result<_, Error>>()?,
        })
    }

    pub fn find(&self, name: &str, origin: &Origin) -> Result<KindId, Error> {
        let unknown = || Error::unknown(origin, "kind", name, self.by_name.keys().map(|k| &**k));
        self.by_name.get_index_of(name).map(|index| KindId(index as u16)).ok_or_else(unknown)
    }

    /// The tier that `function` starts in while its code is valid.
    pub fn declared(&self, function: &Function) -> Result<KindId, Error> {
        match &function.kind {
            Some(kind) => self.find(kind, &kind.origin),
            None => self.find(Function::DEFAULT_KIND, &Origin::default()),
        }
    }

    pub fn has_osr(&self, from: KindId, to: KindId) -> bool {
        self.osr.contains(&(from, to))
    }
}

impl Index<KindId> for Tiers {
    type Output = Tier;

    fn index(&self, kind: KindId) -> &Tier {
        &self.by_name[usize::from(kind.0)]
    }
}
