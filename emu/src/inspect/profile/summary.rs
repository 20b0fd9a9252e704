//! The functions with the most time, on both sides.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Profile, Side};
use crate::page::{Page, Table, Tone, figures::percent};

const ROWS: usize = 12;

impl Profile {
    /// A table of the functions with the most time of their own.
    pub fn summary(&self) -> Page {
        let mut functions = BTreeMap::<_, [u64; 2]>::new();
        for node in &self.tree.nodes {
            let own = functions.entry(&node.entry).or_default();
            *own = Side::BOTH.map(|side| own[side as usize] + node.own(side));
        }
        let mut functions: Vec<_> =
            functions.into_iter().filter(|(_, own)| *own != [0; 2]).collect();
        functions.sort_by_key(|(_, [truth, unwound])| Reverse(*truth.max(unwound)));

        let total = self.samples.len() as u64;
        let mut table = Table::with_figures(1..3);
        table.row(["own time", "true", &self.run.unwinder].map(|heading| Tone::Dim.of(heading)));
        for (entry, [truth, unwound]) in functions.into_iter().take(ROWS) {
            let tone = if truth == unwound { Tone::Plain } else { Tone::Bad };
            let shares = [Tone::Plain.of(percent(truth, total)), tone.of(percent(unwound, total))];
            table.row([Tone::Plain.of(entry)].into_iter().chain(shares));
        }
        let differing = self.samples.iter().filter(|[truth, unwound]| truth != unwound).count();

        let mut page = Page::new();
        page.line(
            Tone::Strong.of(self.title()).then(Tone::Plain, format!(": {}", self.sampling())),
        );
        page.gap();
        page.nest(2, table.into_page());
        page.gap();
        page.line(format!(
            "{} of the samples show another stack than the true one.",
            percent(differing as u64, total)
        ));
        page
    }
}
