//! Two flame graphs in one SVG, on one scale, with the time that moved in colour. It has no script.

use std::io::{self, Write};

use unicode_width::UnicodeWidthChar;

use super::{
    Profile, Side,
    tree::{Node, NodeId, Tree},
};
use crate::page::{
    escape::{markup, printable},
    figures::{counted, percent},
};

const WIDTH: f64 = 1000.0;
const MARGIN: f64 = 16.0;
const ROW: f64 = 20.0;
/// Of the 12-pixel monospace font.
const CHARACTER: f64 = 7.3;
const NARROWEST: f64 = 0.3;
const DEEPEST: usize = 200;

const STYLE: &str = "text{font:12px ui-monospace,Menlo,Consolas,monospace;fill:#1c1b22}\
    .heading{font:600 14px system-ui,sans-serif}.note{font:12px system-ui,sans-serif;fill:#5b5b66}\
    .frame{fill:#e0dacf}.lost{fill:#8fc1f2}.gained{fill:#f79a86}g:hover .frame{stroke:#1c1b22}";

/// A node's box. Its place and width are in samples.
struct Bar {
    id: NodeId,
    depth: usize,
    start: u64,
}

impl Profile {
    /// Writes the true flame graph above the unwound one.
    pub fn write_flame_graph(&self, mut out: impl Write) -> io::Result<()> {
        let graphs = Side::BOTH.map(|side| {
            let bars = self.bars(side);
            let rows = bars.iter().map(|bar| bar.depth + 1).max().unwrap_or(0);
            (side, bars, ROW * rows as f64)
        });
        let (header, heading) = (3.0 * ROW, 2.0 * ROW);
        let height = header + graphs.iter().map(|graph| heading + graph.2).sum::<f64>() + MARGIN;
        let (title, sampling) = (markup(&printable(&self.title())), self.sampling());
        writeln!(
            out,
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">
<title>{title}</title><style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>
<text class="heading" x="{MARGIN}" y="28">{title}</text><text class="note" x="{MARGIN}" y="48">{sampling}</text>"##
        )?;
        let mut y = header;
        for (side, bars, rows_height) in graphs {
            y += heading;
            let name = markup(&printable(&self.side_name(side)));
            let (class, legend) = colour(side);
            let (line, right) = (y - 10.0, WIDTH - MARGIN);
            writeln!(
                out,
                r#"<text class="heading" x="{MARGIN}" y="{line}">{name}</text><text class="note" x="{}" y="{line}" text-anchor="end">{legend}</text><rect class="{class}" x="{}" y="{}" width="12" height="12"/>"#,
                right - 18.0,
                right - 12.0,
                line - 10.0,
            )?;
            y += rows_height;
            bars.iter().try_for_each(|bar| self.write_bar(&mut out, side, bar, y))?;
        }
        writeln!(out, "</svg>")
    }

    fn pixels(&self, samples: u64) -> f64 {
        samples as f64 * (WIDTH - 2.0 * MARGIN) / self.samples.len().max(1) as f64
    }

    fn bars(&self, side: Side) -> Vec<Bar> {
        let mut bars = Vec::new();
        let mut pending = vec![Bar { id: Tree::ROOT, depth: 0, start: 0 }];
        while let Some(bar) = pending.pop() {
            let depth = bar.depth + usize::from(bar.id != Tree::ROOT);
            let mut start = bar.start;
            for &id in self.tree.nodes[bar.id].children.values() {
                let samples = self.tree.nodes[id].total(side);
                if self.pixels(samples) >= NARROWEST && depth < DEEPEST {
                    pending.push(Bar { id, depth, start });
                }
                start += samples;
            }
            bars.extend((bar.id != Tree::ROOT).then_some(bar));
        }
        bars
    }

    fn write_bar(
        &self,
        out: &mut impl Write,
        side: Side,
        bar: &Bar,
        bottom: f64,
    ) -> io::Result<()> {
        let node = &self.tree.nodes[bar.id];
        let (x, width) = (MARGIN + self.pixels(bar.start), self.pixels(node.total(side)));
        let y = bottom - ROW * (bar.depth + 1) as f64;
        let rectangle = |class: &str, x: f64, width: f64| {
            let (width, height) = (width - (width / 4.0).min(2.0), ROW - 1.0);
            format!(
                r#"<rect class="{class}" x="{x:.1}" y="{y}" width="{width:.1}" height="{height}"/>"#
            )
        };
        let name = printable(&node.entry.to_string());
        write!(out, "<g><title>{}</title>", markup(&self.tooltip(&name, node)))?;
        write!(out, "{}", rectangle("frame", x, width))?;
        // Children start at the left, so the right end of a box is its own time.
        let moved = self.pixels(node.own(side).saturating_sub(node.own(side.other())));
        if moved > 0.0 {
            write!(out, "{}", rectangle(colour(side).0, x + width - moved, moved))?;
        }
        let share = percent(node.total(side), self.samples.len() as u64);
        if let Some(label) = fit(&name, &share, ((width - 8.0) / CHARACTER) as usize) {
            write!(out, r#"<text x="{:.1}" y="{}">{}</text>"#, x + 4.0, y + 14.0, markup(&label))?;
        }
        writeln!(out, "</g>")
    }

    fn tooltip(&self, name: &str, node: &Node) -> String {
        let [truth, unwound] = Side::BOTH.map(|side| {
            format!("{}, {} its own", counted(node.total(side), "sample"), node.own(side))
        });
        format!("{name}\ntrue: {truth}\nunwound: {unwound}")
    }
}

/// The class and the legend of the time that one side has more of.
fn colour(side: Side) -> (&'static str, &'static str) {
    match side {
        Side::True => ("lost", "time that the unwinder puts elsewhere"),
        Side::Unwound => ("gained", "time that belongs elsewhere"),
    }
}

/// As much of a box's name and share as fits in `columns`.
fn fit(name: &str, share: &str, columns: usize) -> Option<String> {
    let ends = name.chars().scan(0, |end, character| {
        *end += character.width().unwrap_or(1);
        Some((character, *end))
    });
    match ends.clone().last().map_or(0, |last| last.1) {
        width if width + share.len() < columns => Some(format!("{name} {share}")),
        width if width <= columns => Some(name.into()),
        _ if columns < 3 => None,
        _ => Some(ends.take_while(|c| c.1 < columns).map(|c| c.0).chain(['…']).collect()),
    }
}
