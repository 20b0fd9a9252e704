//! The Firefox Profiler's processed format, with one thread for each side.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use fxprof_processed_profile::{
    self as fxprof, CategoryColor, CategoryHandle, CpuDelta, Frame, FrameFlags, FrameInfo,
    ReferenceTimestamp, SamplingInterval, Timestamp,
};

use super::{Profile, Side};

/// The Profiler's time axis is in milliseconds, and cannot zoom in on a nanosecond.
const NANOS_PER_CYCLE: u64 = 1000;

const TIER_COLOURS: [CategoryColor; 5] = [
    CategoryColor::Yellow,
    CategoryColor::Orange,
    CategoryColor::Green,
    CategoryColor::Purple,
    CategoryColor::Brown,
];

impl Profile {
    /// Writes JSON for <https://profiler.firefox.com>. A cycle shows as a microsecond, and each
    /// tier as a category.
    pub fn write_firefox(&self, out: impl Write) -> io::Result<()> {
        let interval = self.interval.get().saturating_mul(NANOS_PER_CYCLE);
        let time = |sample: u64| Timestamp::from_nanos_since_reference(sample * interval);
        let epoch = ReferenceTimestamp::from_millis_since_unix_epoch(0.0);
        let mut profile =
            fxprof::Profile::new(&self.title(), epoch, SamplingInterval::from_nanos(interval));
        profile.set_symbolicated(true);
        let process = profile.add_process(&self.run.name, 1, time(0));
        let mut categories = BTreeMap::new();

        for (side, id) in Side::BOTH.into_iter().zip(1..) {
            let thread = profile.add_thread(process, id, time(0), false);
            profile.set_thread_name(thread, &self.side_name(side));
            profile.add_initial_visible_thread(thread);

            let mut stacks = vec![None];
            for node in &self.tree.nodes[1..] {
                let (category, flags) = match &node.entry.tier {
                    None => (CategoryHandle::OTHER, FrameFlags::empty()),
                    Some(tier) => {
                        let colour = TIER_COLOURS[categories.len() % TIER_COLOURS.len()];
                        let category = categories.entry(tier);
                        (
                            *category.or_insert_with(|| profile.add_category(tier, colour)),
                            FrameFlags::IS_JS,
                        )
                    }
                };
                let frame = Frame::Label(profile.intern_string(&node.entry.name));
                let frame = profile.intern_frame(
                    thread,
                    FrameInfo { frame, category_pair: category.into(), flags },
                );
                stacks.push(Some(profile.intern_stack(thread, stacks[node.parent], frame)));
            }
            for (sample, index) in self.samples.iter().zip(0..) {
                let stack = stacks[sample[side as usize]];
                profile.add_sample(thread, time(index), stack, CpuDelta::from_nanos(interval), 1);
            }
        }
        Ok(serde_json::to_writer(out, &profile)?)
    }
}
