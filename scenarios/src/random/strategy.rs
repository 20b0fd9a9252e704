//! Random chains as a proptest strategy.

use std::{fmt, sync::Arc};

use proptest::{
    strategy::{NewTree, Strategy, ValueTree},
    test_runner::{RngAlgorithm, TestRng, TestRunner},
};

use super::{
    Sketch,
    dice::Dice,
    grow::grow,
    setting::Setting,
    shrink::{function_name, simpler},
};
use crate::{Error, codegen, evaluate::predict, export::Script, schema::Chain, suite::Selection};

/// Longer runs repeat themselves, and the time is better spent on another chain.
const MAX_STEPS: u64 = 400;
const MOST_ATTEMPTS: usize = 100;

/// Valid scenarios over every kind, step, argument count and target.
#[derive(Clone)]
pub struct Chains {
    pub(super) setting: Arc<Setting>,
}

/// One random chain, on its way to being as simple as it can while it still fails.
pub struct ChainTree {
    chains: Chains,
    /// The simplest chain that is known to fail.
    failing: Chain,
    candidates: Vec<Chain>,
    /// The position among them of the one on trial, which counts round and round.
    position: usize,
    untried: usize,
    on_trial: Option<Chain>,
}

impl Chains {
    /// Scenarios for the selected engine, in which each selected unwinder may show only the engine's
    /// known faults. The default unwinders are `jit` and `gecko` if the engine lists its
    /// activations, `jit` if it has only a `walk`, and else `dwarf`.
    ///
    /// JIT code gets unwind tables if an unwinder may need them. With no system selected, the
    /// scenarios are for each whose tables all the unwinders read, which for a plug-in is Linux.
    pub fn new(selection: Selection) -> Result<Self, Error> {
        let chains = Self { setting: Arc::new(Setting::new(selection)?) };
        for (target, _) in &chains.setting.engines {
            chains.check(&Chain::of_one_function(*target, &function_name(0)))?;
        }
        Ok(chains)
    }

    /// The chain of one seed. It is the same on every machine.
    pub fn seeded(&self, seed: u64) -> ChainTree {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &key);
        self.generate(&mut Dice(&mut rng), &format!("seed-{seed}"))
    }

    fn generate(&self, dice: &mut Dice<'_>, name: &str) -> ChainTree {
        let engines = &self.setting.engines;
        let (target, engine) = &engines[dice.roll(0..=engines.len() - 1)];
        let mut grown = std::iter::repeat_with(|| {
            grow(engine, *target, dice, |chain| self.check(chain).is_ok())
        });
        // A real engine needs a script to run. An engine that has no kind for one gives up at last.
        let real_engine = self.setting.selection.real_engine();
        let suits =
            |chain: &Chain| real_engine.is_none_or(|it| Script::new(chain, engine, it).is_ok());
        let chain = grown.by_ref().take(MOST_ATTEMPTS).find(suits).or_else(|| grown.next());
        let chain = chain.expect("there is no last one");
        self.tree(Chain { name: name.into(), ..chain })
    }

    pub(super) fn tree(&self, failing: Chain) -> ChainTree {
        let (chains, candidates) = (self.clone(), Vec::new());
        ChainTree { chains, failing, candidates, position: 0, untried: 0, on_trial: None }
    }

    pub(super) fn sketch(&self, chain: Chain) -> Sketch {
        Sketch { chain, setting: self.setting.clone() }
    }

    pub(super) fn check(&self, chain: &Chain) -> Result<(), Error> {
        let engine = self.setting.engine(chain.target())?;
        chain.validate()?;
        codegen::check(chain, engine, self.setting.shapes(chain.target()))?;
        predict(chain, engine, MAX_STEPS)?;
        let real_engine = self.setting.selection.real_engine();
        real_engine.map_or(Ok(()), |recipe| Script::check(chain, engine, recipe))
    }
}

impl Strategy for Chains {
    type Tree = ChainTree;
    type Value = Sketch;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        Ok(self.generate(&mut Dice(runner.rng()), "random"))
    }
}

impl fmt::Debug for Chains {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Chains").field(&self.setting.selection).finish()
    }
}

impl ChainTree {
    /// Puts the next valid candidate on trial, if one is left.
    fn advance(&mut self) -> bool {
        self.on_trial = None;
        while self.untried > 0 && self.on_trial.is_none() {
            self.position %= self.candidates.len();
            self.untried -= 1;
            let candidate = &self.candidates[self.position];
            match self.chains.check(candidate) {
                Ok(()) => self.on_trial = Some(candidate.clone()),
                Err(_) => self.position += 1,
            }
        }
        self.on_trial.is_some()
    }
}

impl ValueTree for ChainTree {
    type Value = Sketch;

    fn current(&self) -> Sketch {
        self.chains.sketch(self.on_trial.as_ref().unwrap_or(&self.failing).clone())
    }

    /// Goes on from the same position, since the edits before it have just been tried in vain.
    fn simplify(&mut self) -> bool {
        match self.on_trial.take() {
            Some(failing) => self.failing = failing,
            None if !self.candidates.is_empty() => return false,
            None => {}
        }
        self.candidates = simpler(&self.failing);
        self.untried = self.candidates.len();
        self.advance()
    }

    fn complicate(&mut self) -> bool {
        self.position += 1;
        self.advance()
    }
}
