//! A scenario as JavaScript that marks itself.
//!
//! Each function stores to `M[0]` when it calls, is entered, leaves and is back, and the oracle reads
//! nothing else. How tiers are asked for is the engine's own affair, and comes from its recipe.

mod body;
mod marks;
mod plan;
mod text;
mod wasm;

use std::{collections::BTreeMap, fmt};

use plan::Plan;
use stepwind_emu::Run;

use crate::{
    Error,
    engine::Engine,
    limits,
    recipe::{Dialect, Recipe, Tier, beside},
    schema::{Chain, Scenario},
    yaml::Origin,
};

/// Values keep only these bits, so that they stay small integers in every tier.
const VALUE_MASK: u64 = 0xf_ffff;

const REFUSAL: &str = "JavaScript cannot ask for";

/// A scenario for a real engine. It displays as its source, which the engine's stock shell runs too.
#[derive(Clone, Debug)]
pub struct Script {
    source: String,
    /// The tiers in which each function is to run.
    tiers: BTreeMap<String, Vec<String>>,
}

impl Script {
    pub(crate) fn of_scenario(
        scenario: &Scenario,
        chain: &Chain,
        engine: &Engine,
        recipe: &Recipe,
    ) -> Result<Self, Error> {
        match scenario.signals.first() {
            Some(signal) => Err(Self::refusal(&signal.origin, "a signal")),
            None => Self::new(chain, engine, recipe),
        }
    }

    /// Whether JavaScript can ask for every step of a chain.
    pub(crate) fn check(chain: &Chain, engine: &Engine, recipe: &Recipe) -> Result<(), Error> {
        let (dialect, prelude) = dialect(recipe, chain)?;
        Plan::new(chain, engine, dialect, &prelude).map(drop)
    }

    pub(crate) fn new(chain: &Chain, engine: &Engine, recipe: &Recipe) -> Result<Self, Error> {
        let (dialect, prelude) = dialect(recipe, chain)?;
        let plan = Plan::new(chain, engine, dialect, &prelude)?;
        if plan.functions.iter().all(|function| function.tiers.is_empty()) {
            return Err(Self::refusal(&chain.entry.origin, "a run with no script in it"));
        }
        let asked = plan.functions.iter().filter(|function| !function.tiers.is_empty());
        let tiers = asked.map(|it| (it.name.clone(), it.tiers.iter().cloned().collect())).collect();
        Ok(Self { source: text::write(&plan, &prelude), tiers })
    }

    pub(crate) fn refusal(origin: &Origin, what: &str) -> Error {
        Error::at(origin, format!("{REFUSAL} {what}"))
    }

    /// Whether an error is about what JavaScript can say, and so no mistake of the scenario's.
    pub(crate) fn is_refusal(error: &Error) -> bool {
        error.message().starts_with(REFUSAL)
    }

    /// Makes it an error that a function has not run in a tier that it asks for. Where the unwinder
    /// has lost the function, that is the finding, and nothing can tell the tier.
    pub(crate) fn audit(&self, run: &mut Run) {
        let ran = |name: &String, tier| {
            run.tiers
                .get(name)
                .is_some_and(|ran| ran.contains(tier) || ran.contains(Run::LOST_TIER))
        };
        let mut asked =
            self.tiers.iter().flat_map(|(name, all)| all.iter().map(move |it| (name, it)));
        let missed = asked.find(|(name, tier)| !ran(name, *tier)).filter(|_| run.error.is_none());
        if let Some((name, tier)) = missed {
            let others: Vec<_> =
                run.tiers.get(name).into_iter().flatten().map(String::as_str).collect();
            let others = if others.is_empty() { "none".into() } else { others.join(" and ") };
            run.error = Some(format!("`{name}` never reaches {tier}: the engine reports {others}"));
            run.as_expected = false;
        }
    }
}

/// With its prelude.
fn dialect<'a>(recipe: &'a Recipe, chain: &Chain) -> Result<(&'a Dialect, String), Error> {
    let dialect = recipe.keys(chain.arch).script.as_ref();
    let dialect = dialect.ok_or_else(|| Error::new(format!("`{}` is no engine", recipe.name())))?;
    let prelude = beside(&dialect.prelude).read(limits::FILE_BYTES);
    let prelude = prelude.map_err(|error| error.or_at(&dialect.prelude.origin))?;
    Ok((dialect, encoding_rs::UTF_8.decode(&prelude).0.into_owned()))
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}
