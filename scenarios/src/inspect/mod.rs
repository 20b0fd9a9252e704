//! Shows a compiled case to a person: its code, its frames, and any one stop of its run.

mod frames;
mod legend;

use std::ops::Range;

pub use frames::frame_diagrams;
use stepwind_emu::{
    Report,
    expectation::split_offset,
    program::Function,
    render::{Explainer, Page, Place, Timeline, listing},
};

use crate::{Error, suite::Compiled, yaml::Origin};

impl Compiled {
    /// The disassembly of these functions or kinds, then a diagram of each kind of frame among them.
    /// With no names it is all of a scenario, or a binary's entry.
    pub fn show(&self, names: &[String]) -> Result<Page, Error> {
        names.iter().try_for_each(|name| self.check_place(name))?;
        let is_wanted = |function: &Function| match names {
            [] if self.program.is_launched() => function.name == "main",
            [] => self.chain.is_some() || function.range.contains(&self.program.entry),
            _ => names.iter().any(|name| function.is_called(name)),
        };
        let mut page = listing(&self.program, is_wanted).map_err(Error::new)?;
        if page.is_empty() {
            return Err(Error::new("there is no function to show: name one, or a kind of frame"));
        }
        let shown = self.program.functions.iter().filter(|function| is_wanted(function));
        let mut kinds: Vec<_> = shown.filter_map(|function| self.kind_of(function)).collect();
        kinds.sort();
        kinds.dedup();
        page.section(frame_diagrams(&self.engine, kinds, self.program.process.arch)?);
        Ok(page)
    }

    /// Runs as far as `place`, and gives that stop's number and its explanation.
    pub fn explain(&self, place: &Place) -> Result<(u64, Page), Error> {
        self.check_named(place)?;
        self.explainer()?.explain(&mut self.subjects()?, &self.options, place).map_err(Error::new)
    }

    /// The same stop's fault, as a report for the maintainer of the code.
    pub fn report_fault(&self, place: &Place) -> Result<(u64, Page), Error> {
        self.check_named(place)?;
        self.explainer()?.report(&mut self.subjects()?, &self.options, place).map_err(Error::new)
    }

    /// Records its runs for an HTML page that holds this many `programs`, and opens at `start`.
    pub fn timeline(&self, programs: usize, start: Option<u64>) -> Result<Timeline, Error> {
        Ok(self.explainer()?.record(&mut self.subjects()?, &self.options, programs, start))
    }

    /// Records its runs for the HTML page of a `report`, in which they have the places `runs`.
    pub fn timeline_in(&self, report: &Report, runs: Range<usize>) -> Result<Timeline, Error> {
        Ok(self.explainer()?.record_reported(&mut self.subjects()?, &self.options, report, runs))
    }

    fn explainer(&self) -> Result<Explainer<'_>, Error> {
        Ok(Explainer::new(&self.program, self, self.subjects()?))
    }

    fn check_named(&self, place: &Place) -> Result<(), Error> {
        let Place::Named(place) = place else { return Ok(()) };
        self.check_place(split_offset(place).0)
    }

    fn check_place(&self, name: &str) -> Result<(), Error> {
        if self.program.is_launched() {
            return Ok(());
        }
        crate::suite::check_name(&self.program.place_names(), name, &Origin::default())
    }
}
