//! Folded stacks, which flame graph tools and speedscope read.

use std::io::{self, Write};

use super::{Profile, Side};
use crate::page::escape::printable;

impl Profile {
    /// Writes a line such as `main;outer (ion) 12` for each stack of one side.
    pub fn write_folded(&self, side: Side, mut out: impl Write) -> io::Result<()> {
        let nodes = self.tree.nodes.iter().enumerate();
        for (id, node) in nodes.filter(|(_, node)| node.own(side) > 0) {
            // The format has no escape for its separator, which Rust's `[u8; 4]` holds.
            let names = self.tree.stack(id).map(|e| printable(&e.to_string()).replace(';', ","));
            writeln!(out, "{} {}", names.collect::<Vec<_>>().join(";"), node.own(side))?;
        }
        Ok(())
    }
}
