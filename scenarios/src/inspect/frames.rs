//! A picture of each kind of frame.

use stepwind_emu::render::{Line, Page, Table, Tone};
use unwind_core::{Arch, KindId};

use super::legend::word_name;
use crate::{Error, engine::Engine};

/// The slots of each of `kinds`, from high address to low.
pub fn frame_diagrams(
    engine: &Engine,
    kinds: impl IntoIterator<Item = KindId>,
    arch: Arch,
) -> Result<Page, Error> {
    let mut page = Page::new();
    for kind in kinds {
        let shape = engine.shape(kind, arch)?;
        let mut slots = Vec::new();
        if shape.takes_arguments {
            slots.push((String::new(), "arguments".to_owned(), Line::default()));
        }
        for word in 0..shape.words.len() {
            let remark = if shape.frame_pointer == Some(word) {
                format!("<- {}", shape.frame_register.name(arch)).into()
            } else if word < shape.by_caller {
                Tone::Dim.of("pushed by the caller")
            } else {
                Line::default()
            };
            slots.push((
                format!("CFA{:+}", shape.offset(word)),
                word_name(engine, &shape, word),
                remark,
            ));
        }
        let frame = engine.frame(kind);
        if frame.role.runs_functions() && !slots.is_empty() {
            let stack = format!("<- {}", shape.stack_register.name(arch));
            slots.push((String::new(), "locals".into(), stack.into()));
        }

        let width = slots.iter().map(|slot| slot.1.chars().count()).max().unwrap_or(0);
        let rule = [Line::default(), Tone::Dim.of(format!("+-{}-+", "-".repeat(width)))];
        let mut table = Table::with_figures(0..1);
        table.row(rule.clone());
        for (place, name, remark) in slots {
            let cell = Tone::Dim.of("| ").then(Tone::Plain, format!("{name:width$}"));
            table.row([Tone::Dim.of(place), cell.then(Tone::Dim, " |"), remark]);
        }
        table.row(rule);
        page.gap();
        let title = Tone::Strong.of(format!("{} frame", engine.name(kind)));
        page.line(title.then(Tone::Dim, format!("  role {}, on {arch}", frame.role.name())));
        if width == 0 {
            page.line("  no slots: the return address stays in the link register");
        } else {
            page.nest(2, table.into_page());
        }
    }
    Ok(page)
}
