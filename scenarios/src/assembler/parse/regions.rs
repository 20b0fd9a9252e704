//! The regions that are open: those of labels, and those of `.region`.

use crate::assembler::{Checked, Item};

#[derive(Default)]
pub(super) struct Regions {
    stated: Vec<String>,
    /// The latest labels. Several in a row name the same code.
    labelled: Vec<String>,
    has_code: bool,
}

impl Regions {
    pub fn begin(&mut self, name: String) -> String {
        self.stated.push(name.clone());
        name
    }

    /// Ends the region of that name, or else the innermost.
    pub fn end(&mut self, name: Option<String>) -> Checked<String> {
        let is_it = |open: &String| name.as_ref().is_none_or(|name| name == open);
        match self.stated.iter().rposition(is_it) {
            Some(position) => Ok(self.stated.remove(position)),
            None => Err("this ends no open `.region`".into()),
        }
    }

    /// Ends the regions of earlier labels, and begins this one's.
    pub fn label(&mut self, name: &str) -> Vec<Item> {
        let ended = if std::mem::take(&mut self.has_code) { self.labelled.len() } else { 0 };
        let mut items: Vec<_> = self.labelled.drain(..ended).rev().map(Item::End).collect();
        self.labelled.push(name.into());
        items.push(Item::Begin(name.into()));
        items
    }

    /// Ends all that are open.
    pub fn close(self) -> impl Iterator<Item = Item> {
        self.stated.into_iter().chain(self.labelled).rev().map(Item::End)
    }

    pub fn saw_code(&mut self) {
        self.has_code = true;
    }
}
