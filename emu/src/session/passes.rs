//! Runs a program as often as it takes to judge it.
//!
//! Most need one pass. A binary whose frames return where no call said, or that names its generated
//! code, is followed to its end with no unwinder, and then judged with what that has shown. Every
//! pass runs the same instructions, which a native run has to check.

use std::{cell::RefCell, rc::Rc};

use rustc_hash::FxHashMap;

use super::{generated, panel::Panel, stop_loop::Summary};
use crate::{
    code::CodeName,
    model::{Options, Program},
    oracle::{Hindsight, Pass},
};

/// Each but the first has found one more way in which the program switches stacks.
const MAX_LEARNING_PASSES: usize = 16;
/// An informed pass audits what it has been told. If that falls short, the next learns on top of it.
const MAX_ATTEMPTS: usize = 3;

/// For each context of the oracle, the low half of the pc at each of its stops.
pub(super) type Trails = FxHashMap<u64, Vec<u32>>;

/// What earlier passes have shown.
#[derive(Default)]
pub(super) struct Knowledge {
    pub(super) hindsight: Hindsight,
    pub(super) names: Vec<CodeName>,
    /// Those of the native pass that gave the hindsight.
    pub(super) trails: Trails,
}

/// `judge` makes one pass with a fresh panel. If `only_once`, it is called no more than that.
/// `all_registers` is whether that panel asks for every register's true value.
pub(super) fn run(
    program: &Program,
    options: &Options,
    (only_once, all_registers): (bool, bool),
    mut judge: impl FnMut(Pass, &Knowledge) -> Summary,
) -> Summary {
    let silent = Options {
        registers: all_registers,
        // With no doubts, more stops count as judged.
        max_stops: options.max_stops.saturating_mul(2),
        progress: options.progress.clone().filter(|_| program.is_launched()),
        ..options.clone()
    };
    let follow = |pass, known: &_| super::pass(program, &silent, Panel::default(), pass, known);
    let mut attempt = |pass: Pass, known: &_| {
        if only_once && program.is_binary && follow(pass.clone(), known).needs_hindsight() {
            return None;
        }
        Some(judge(pass, known)).filter(|summary| only_once || !summary.needs_hindsight())
    };
    let mut known = Knowledge::default();
    if let Some(summary) = attempt(Pass::Hopeful, &known) {
        return summary;
    }
    let mut attempts = 0;
    for _ in 0..MAX_LEARNING_PASSES {
        let learnt = Rc::new(RefCell::new(known.hindsight.clone()));
        let summary = follow(Pass::Learning(learnt.clone()), &known);
        if summary.needs_hindsight() {
            known.hindsight = learnt.take().for_retry();
        } else if known.names.is_empty() && !summary.names.is_empty() {
            // The bounds of functions have a say in what the oracle makes of a jump.
            known.names = generated::schedule(summary.names);
        } else {
            (known.hindsight, attempts) = (learnt.take().sorted(), attempts + 1);
            known.trails = summary.trails;
            if attempts == MAX_ATTEMPTS {
                break;
            } else if let Some(summary) = attempt(Pass::Informed, &known) {
                return summary;
            }
        }
    }
    judge(Pass::Informed, &known)
}
