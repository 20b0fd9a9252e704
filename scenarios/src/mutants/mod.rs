//! Plants faults in what unwinders read, one at a time, and sees whether the scenarios notice.
//!
//! ```text
//! stores ─────┐
//! offsets ────┤                      ┌─ witness: does any answer change?
//! rows ───────┼─ change ─ specimen ──┼─ the scenario's own expectations    ─ score
//! code_table ─┘                      └─ harm: if none fails, should one?
//! ```
//!
//! A mutant is one mistake in an engine, in the generator or in a scenario's assembly. It is known by
//! its name, and is planted wherever that name comes up. No change moves an instruction, so the stops
//! of a mutated run pair up with those of the original.

mod change;
mod code_table;
mod hearing;
mod offsets;
mod rows;
mod score;
mod specimen;
mod stores;

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
};

pub use score::Score;

use self::{
    change::{Change, Class},
    score::Fate,
    specimen::Specimen,
};
use crate::{
    Error,
    suite::{Suite, in_parallel},
};

/// The mutants of a suite.
pub struct Mutants {
    specimens: Vec<Specimen>,
    mutants: Vec<Mutant>,
}

struct Mutant {
    class: Class,
    name: String,
    /// By specimen, those most likely to catch it first.
    sites: Vec<(usize, Vec<Change>)>,
}

impl Mutants {
    /// Every mutant of the scenarios in `suite`. A binary has none.
    pub fn of(suite: &Suite) -> Result<Self, Error> {
        let mut specimens = Vec::new();
        let mut sites = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for case in suite.cases() {
            let Some((specimen, found)) = Specimen::new(case)? else { continue };
            for (class, name, change) in found.0 {
                let changes = sites.entry((class, name)).or_default().entry(specimens.len());
                changes.or_default().push(change);
            }
            specimens.push(specimen);
        }
        let mutants = sites.into_iter().map(|((class, name), sites)| {
            let mut sites = Vec::from_iter(sites);
            sites.sort_by_cached_key(|(index, changes)| specimens[*index].rank(class, changes));
            Mutant { class, name, sites }
        });
        Ok(Self { mutants: mutants.collect(), specimens })
    }

    /// Keeps those whose names contain `text`.
    pub fn keep_named(&mut self, text: &str) {
        self.mutants.retain(|mutant| mutant.name.contains(text));
    }

    /// Keeps `count` of them, chosen by `seed`.
    pub fn keep_sample(&mut self, count: usize, seed: u64) {
        self.mutants.sort_by_cached_key(|mutant| {
            let mut hasher = DefaultHasher::new();
            (seed, &mutant.name).hash(&mut hasher);
            hasher.finish()
        });
        self.mutants.truncate(count);
    }

    /// Plants each in no more than `count` cases, those most likely to catch it.
    pub fn keep_likeliest(&mut self, count: usize) {
        self.mutants.iter_mut().for_each(|mutant| mutant.sites.truncate(count));
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.mutants.len()
    }

    /// Tries each on `jobs` threads, or with 0 on one per processor, and calls `finished` after each.
    ///
    /// It is an error if a scenario that is tried fails with nothing planted in it.
    pub fn run(&self, jobs: usize, finished: impl Fn() + Sync) -> Result<Score, Error> {
        if self.mutants.is_empty() {
            return Err(Error::new("there is no mutant to try"));
        }
        let sites = self.mutants.iter().flat_map(|mutant| &mutant.sites);
        let tried = Vec::from_iter(sites.map(|site| site.0).collect::<BTreeSet<_>>());
        let sound = in_parallel(jobs, &tried, |&index| self.specimens[index].check());
        sound.into_iter().collect::<Result<(), _>>()?;

        let fates = in_parallel(jobs, &self.mutants, |mutant| {
            let fate = self.fate(mutant)?;
            finished();
            Ok((mutant.class, mutant.name.clone(), fate))
        });
        fates.into_iter().collect::<Result<_, _>>().map(Score::new)
    }

    /// The best that any scenario does.
    fn fate(&self, mutant: &Mutant) -> Result<(Fate, String), Error> {
        let mut best = (Fate::Unbuildable, String::new());
        for (index, changes) in &mutant.sites {
            let (fate, evidence) = self.specimens[*index].trial(mutant.class, changes, best.0)?;
            if fate < best.0 || best.1.is_empty() && fate == best.0 {
                best = (fate, evidence);
            }
            if fate == Fate::Caught {
                break;
            }
        }
        if best.0 == Fate::Missed { self.harm(mutant, best.1) } else { Ok(best) }
    }

    /// The worst that an unnoticed mutant does in any scenario. `difference` is a change that it makes.
    fn harm(&self, mutant: &Mutant, difference: String) -> Result<(Fate, String), Error> {
        let mut worst = None::<(Fate, String)>;
        for (index, changes) in &mutant.sites {
            let found = self.specimens[*index].harm(mutant.class, changes)?;
            worst = worst.into_iter().chain(found).min_by_key(|harm| harm.0);
            if matches!(worst, Some((Fate::Missed, _))) {
                break;
            }
        }
        Ok(worst.unwrap_or((Fate::Harmless, difference)))
    }
}
