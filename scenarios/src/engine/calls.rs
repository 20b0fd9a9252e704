//! Which glue goes between which kinds.

use schemars::JsonSchema;
use serde::Deserialize;
use stepwind_emu::expectation::{OneOrMany, one_or_many};
use unwind_core::KindId;

use super::{Action, Engine, Role};
use crate::{
    Error,
    yaml::{Located, Origin},
};

/// The conditions that the code generator knows. Any other is a call's `as` word.
pub(crate) const CONDITIONS: [&str; 4] =
    ["too-few-arguments", "argument-mismatch", "resume", "osr"];

/// The glue for some calls.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Rule {
    /// The caller's kind or role is one of these.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub from: Vec<String>,
    /// The callee's kind or role is one of these.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub to: Vec<String>,
    /// All of these hold: `too-few-arguments`, `argument-mismatch`, `resume`, `osr`, or the word
    /// that the call gives with `as`.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany<String>")]
    pub when: Vec<String>,
    /// The kinds of glue between them, outermost first.
    #[serde(default)]
    pub via: Vec<Located<String>>,
}

/// What a rule's `when` can ask about a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Circumstances {
    /// How many arguments it passes.
    pub args: u8,
    /// How many parameters the callee has.
    pub params: u8,
    /// `resume`, `osr`, or its `as` word.
    pub word: Option<String>,
}

impl Circumstances {
    fn meet(&self, condition: &str) -> bool {
        match condition {
            "too-few-arguments" => self.args < self.params,
            "argument-mismatch" => self.args != self.params,
            word => self.word.as_deref() == Some(word),
        }
    }
}

impl Engine {
    /// The index in [`calls`](Self::calls) of the rule for a call.
    pub fn rule(&self, from: KindId, to: KindId, call: &Circumstances) -> Option<usize> {
        self.calls.iter().position(|rule| {
            self.is_among(from, &rule.from)
                && self.is_among(to, &rule.to)
                && rule.when.iter().all(|condition| call.meet(condition))
        })
    }

    /// The words that a call may give with `as`.
    pub fn call_words(&self) -> impl Iterator<Item = &str> {
        let conditions = self.calls.iter().flat_map(|rule| &rule.when).map(String::as_str);
        conditions.filter(|word| !CONDITIONS.contains(word))
    }

    pub(crate) fn is_among(&self, kind: KindId, names: &[String]) -> bool {
        let role = self.frame(kind).role;
        role.runs_functions() && names.iter().any(|n| n == self.name(kind) || n == role.name())
    }

    /// The glue of a rule.
    pub(crate) fn via(&self, rule: &Rule) -> Result<Vec<KindId>, Error> {
        let glue = |name: &Located<String>| match self.kind(name)? {
            kind if self.frame(kind).role.runs_functions() => {
                Err(Error::at(&name.origin, format!("`{name}` runs functions, so it is not glue")))
            }
            kind => Ok(kind),
        };
        rule.via.iter().map(glue).collect()
    }

    /// The glue of a `call-runtime` action.
    pub(crate) fn way_to_runtime(
        &self,
        names: &[String],
        origin: &Origin,
    ) -> Result<Vec<KindId>, Error> {
        let glue = |name: &String| match self
            .kind(&Located { value: name.clone(), origin: origin.clone() })?
        {
            kind if self.frame(kind).role == Role::Glue && !self.frame(kind).shared => Ok(kind),
            _ => Err(Error::at(origin, format!("`{name}` is no glue that can call C++"))),
        };
        names.iter().map(glue).collect()
    }

    /// Every pair of kinds of which the first can be the second's caller on the stack.
    pub(crate) fn direct_calls(&self) -> Result<Vec<(KindId, KindId)>, Error> {
        let mut pairs = Vec::new();
        for (from, to, rule) in self.chosen_rules() {
            let mut chain = [vec![from], self.via(&self.calls[rule])?, vec![to]].concat();
            chain.retain(|&kind| self.frame(kind).role != Role::Adapter);
            pairs.extend(chain.windows(2).map(|pair| (pair[0], pair[1])));
        }
        pairs.sort_unstable();
        pairs.dedup();
        Ok(pairs)
    }

    /// Each caller and callee, with the index of each rule that some call between them takes.
    pub(crate) fn chosen_rules(&self) -> Vec<(KindId, KindId, usize)> {
        // What the rules tell apart: fewer, as many or more arguments, and one word or none.
        let words = self.call_words().chain(["resume", "osr"]).map(|word| Some(word.to_owned()));
        let calls: Vec<_> = words
            .chain([None])
            .flat_map(|word| {
                [0, 1, 2].map(|args| Circumstances { args, params: 1, word: word.clone() })
            })
            .filter(|call| call.args == call.params || !(call.meet("resume") || call.meet("osr")))
            .collect();
        let mut chosen = Vec::new();
        let ends = || self.kinds().filter(|&kind| self.frame(kind).role.runs_functions());
        for (from, to) in ends().flat_map(|from| ends().map(move |to| (from, to))) {
            let mut rules: Vec<_> =
                calls.iter().filter_map(|call| self.rule(from, to, call)).collect();
            rules.sort_unstable();
            rules.dedup();
            chosen.extend(rules.into_iter().map(|rule| (from, to, rule)));
        }
        chosen
    }

    /// Rejects a rule that names what the engine does not have.
    pub(crate) fn check_rules(&self) -> Result<(), Error> {
        let roles = [Role::Native, Role::Interpreter, Role::Script].map(Role::name);
        let kinds = self.frames.iter().filter(|(_, frame)| frame.role.runs_functions());
        let known: Vec<_> = kinds.map(|(name, _)| name.as_str()).chain(roles).collect();
        for rule in &self.calls {
            if let Some(name) =
                rule.from.iter().chain(&rule.to).find(|n| !known.contains(&n.as_str()))
            {
                return Err(Error::unknown(&rule.origin, "kind of function", name, known));
            }
            self.via(rule)?;
        }
        for action in self.hooks().flatten() {
            if let Action::CallRuntime(names) = &action.value {
                self.way_to_runtime(names, &action.origin)?;
            }
        }
        Ok(())
    }
}
