//! The cycle model that a run has chosen.

use crate::{
    code::{
        Site,
        cycles::{Core, Cycles, Pipeline},
    },
    model::CycleModel,
    tracee::Tracee,
};

pub(super) enum Stopwatch {
    /// Nobody reads the cycles of this pass.
    Off,
    Simple(Box<Pipeline>),
    Detailed(Box<Core>),
}

impl Stopwatch {
    pub(super) fn new(model: CycleModel) -> Self {
        match model {
            CycleModel::Simple => Self::Simple(Box::default()),
            CycleModel::Detailed => Self::Detailed(Box::default()),
        }
    }

    /// The time at a stop.
    #[inline(always)]
    pub(super) fn time(&mut self, site: &Site, sp: u64, tracee: &impl Tracee) -> Cycles {
        let (pc, cost) = (site.pc, &site.instruction.cost);
        match self {
            Self::Off => Cycles::ZERO,
            Self::Simple(pipeline) => pipeline.step(pc, cost),
            Self::Detailed(core) => core.step(pc, sp, cost, |register| tracee.register(register)),
        }
    }
}
