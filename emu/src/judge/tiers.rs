//! The tiers that a real engine gives its frames. They are not judged, but they can contradict each other.
//!
//! A frame's tier is certain while the pc is in its code. If it is the same at two such stops, then any
//! other that the frame was given in between is false.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use indexmap::IndexMap;
use unwind_core::{Frame, KindId, Location, Method, ScriptFrame, View};

use super::Moment;
use crate::model::{Run, report::TierSlip};

/// For a region and a tier, how many stops, and the first of them. `None` stands for a frame that
/// has come back.
type Sightings = IndexMap<(String, Option<KindId>), (u64, u64)>;

#[derive(Default)]
pub(super) struct Tiers {
    /// One for each true frame, outermost first.
    frames: Vec<Tracked>,
    ran: BTreeMap<String, BTreeSet<String>>,
    slips: IndexMap<[String; 3], (u64, u64)>,
    /// That of the stop before.
    region: Option<Rc<str>>,
}

#[derive(Default)]
struct Tracked {
    certain: Option<ScriptFrame>,
    /// What else it has been called since.
    others: Sightings,
    /// Whether an answer has left it out while it was leaving.
    is_gone: bool,
}

impl Tiers {
    pub(super) fn note(&mut self, answer: &[Frame], moment: &Moment<'_>) {
        let truth = moment.context.stack(View::Script);
        while self.frames.len() > truth.len() {
            self.settle(self.frames.len() - 1, moment);
            self.frames.pop();
        }
        self.frames.resize_with(truth.len(), Tracked::default);
        let region = moment.context.region().cloned();
        let has_marked = std::mem::replace(&mut self.region, region) != self.region;
        let mut answer = answer.iter().rev().peekable();
        for (depth, true_frame) in truth.frames().rev().enumerate() {
            let tracked = &mut self.frames[depth];
            let frame = answer.next_if(|frame| true_frame.is(&frame.location));
            let Some(&Frame { location: Location::Script(script), method, .. }) = frame else {
                tracked.is_gone |= true_frame.optional && tracked.certain.is_some();
                if has_marked && !true_frame.optional && depth + 1 == truth.len() {
                    self.add(true_frame.location, Run::LOST_TIER.into(), moment);
                }
                continue;
            };
            if method == Method::Registers && !true_frame.optional && depth + 1 == truth.len() {
                self.confirm(depth, script, moment);
            } else if let Some(certain) =
                tracked.certain.filter(|it| tracked.is_gone || it.tier != script.tier)
            {
                let region = moment.context.region().map(|it| it.to_string()).unwrap_or_default();
                let tier = (certain.tier != script.tier).then_some(script.tier);
                tracked.others.entry((region, tier)).or_insert((0, moment.number)).0 += 1;
            }
        }
    }

    fn confirm(&mut self, depth: usize, script: ScriptFrame, moment: &Moment<'_>) {
        let (tracked, symbols) = (&mut self.frames[depth], &moment.code.symbols);
        if tracked.certain.replace(script) == Some(script) {
            return self.settle(depth, moment);
        }
        // It has moved, and nothing says when.
        tracked.others.clear();
        let inlined = if script.inline_depth > 0 { " (inlined)" } else { "" };
        self.add(
            Location::Script(script),
            format!("{}{inlined}", symbols.kind(script.tier)),
            moment,
        );
    }

    fn add(&mut self, script: Location, tier: String, moment: &Moment<'_>) {
        let name = moment.code.symbols.logical_name(script).unwrap_or_default();
        self.ran.entry(name.into()).or_default().insert(tier);
    }

    /// The frame has stayed in its tier.
    fn settle(&mut self, depth: usize, moment: &Moment<'_>) {
        let Tracked { certain: Some(certain), others, .. } = &mut self.frames[depth] else {
            return;
        };
        let name = |tier| moment.code.symbols.kind(tier).to_owned();
        for ((region, tier), (stops, first)) in others.drain(..) {
            let key = [region, name(certain.tier), tier.map_or(TierSlip::BACK.into(), name)];
            self.slips.entry(key).or_insert((0, first)).0 += stops;
        }
    }

    pub(super) fn report(self, run: &mut Run) {
        let slip = |([region, ran, reported], (stops, first_stop)): ([String; 3], _)| TierSlip {
            region,
            ran,
            reported,
            stops,
            first_stop,
        };
        (run.tiers, run.tier_slips) = (self.ran, self.slips.into_iter().map(slip).collect());
    }
}
