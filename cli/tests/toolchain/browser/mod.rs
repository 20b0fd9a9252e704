//! The HTML page, in real browsers.

mod chromium;
mod driver;
mod findings;
mod firefox;
mod layout;
mod navigation;
mod report;

use stepwind_emu::{Report, Run};

use crate::sandbox::Sandbox;

impl Sandbox {
    /// With `late`, a binary whose `top` runs for 20 stops, of which 12 and 13 skip a frame.
    fn with_late_annotation() -> Self {
        let sandbox = Self::new();
        sandbox.fixture("late-annotation.x86_64.elf", "late");
        sandbox
    }

    /// Checks, writes `page.html`, and gives the runs.
    #[track_caller]
    fn page(&self, arguments: &str, status: i32) -> Vec<Run> {
        let line = format!("stepwind check {arguments} --format json --html page.html");
        serde_json::from_str::<Report>(&self.run(&line).exits(status).out).unwrap().runs
    }
}

fn address_of(run: &Run) -> String {
    format!("#run={}&arch={}&unwinder={}&sampler={}", run.name, run.arch, run.unwinder, run.sampler)
}
