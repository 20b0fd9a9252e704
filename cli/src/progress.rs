//! A line on the terminal while a long run lasts.

use std::{
    sync::{
        Arc, Once,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner than this shows nothing.
const QUIET: Duration = Duration::from_millis(400);

/// Counts cases and stops. It draws only if standard error is a terminal, and clears when dropped.
pub struct Progress {
    bar: ProgressBar,
    stops: AtomicU64,
    reveal: Once,
}

impl Progress {
    pub fn new() -> Arc<Self> {
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} cases, {msg}, {elapsed}");
        let bar = ProgressBar::hidden().with_style(style.expect("the template is sound"));
        bar.set_message("0 stops");
        Arc::new(Self { bar, stops: AtomicU64::new(0), reveal: Once::new() })
    }

    /// The hook for `Selection::progress`.
    pub fn stop_counter(self: &Arc<Self>) -> Arc<dyn Fn(u64) + Send + Sync> {
        let progress = Arc::downgrade(self);
        Arc::new(move |stops| {
            if let Some(progress) = progress.upgrade() {
                let total = progress.stops.fetch_add(stops, Ordering::Relaxed) + stops;
                progress.visible_bar().set_message(format!("{} stops", HumanCount(total)));
            }
        })
    }

    pub fn expect_cases(&self, count: usize) {
        self.bar.set_length(count as u64);
    }

    pub fn finish_case(&self) {
        self.visible_bar().inc(1);
    }

    fn visible_bar(&self) -> &ProgressBar {
        if self.bar.elapsed() >= QUIET {
            self.reveal.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        &self.bar
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
