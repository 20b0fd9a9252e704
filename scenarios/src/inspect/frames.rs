//! A picture of each kind of frame.

use stepwind_emu::render::{Line, Page, Table, Tone};
use unwind_core::{Arch, KindId};

use crate::{
    Error,
    engine::{Engine, Role, Shape, Slot},
};

/// One row of a diagram.
#[derive(Default)]
struct Row {
    /// Its distance from the CFA, and from the frame pointer.
    places: [String; 2],
    name: String,
    remark: Line,
}

/// The slots of each of `kinds`, from high address to low.
pub fn frame_diagrams(
    engine: &Engine,
    kinds: impl IntoIterator<Item = KindId>,
    arch: Arch,
) -> Result<Page, Error> {
    let mut page = Page::new();
    for kind in kinds {
        let (shape, role) = (engine.shape(kind, arch)?, engine.frame(kind).role);
        let title = Tone::Strong.of(format!("{} frame", engine.name(kind)));
        page.gap();
        page.line(title.then(Tone::Dim, format!("  role {}, on {arch}", role.name())));
        if role == Role::Adapter {
            page.line("  no frame: this is what it is called with");
        }
        if shape.words.is_empty() {
            page.line("  no slots: the return address stays in the link register");
        } else {
            page.nest(2, boxed(rows(engine, &shape, role, arch)));
        }
    }
    Ok(page)
}

fn rows(engine: &Engine, shape: &Shape, role: Role, arch: Arch) -> Vec<Row> {
    let fp = shape.frame_register.name(arch);
    let word = |word: usize| {
        let offset = shape.offset(word);
        let from_fp =
            shape.frame_pointer.map(|base| format!("{fp}{:+}", offset - shape.offset(base)));
        let remark = match word {
            _ if shape.frame_pointer == Some(word) => format!("<- {fp}").into(),
            _ if word < shape.by_caller && matches!(shape.words[word], Slot::Holds(..)) => {
                Tone::Dim.of("stored by the callee")
            }
            _ if word < shape.by_caller => Tone::Dim.of("pushed by the caller"),
            _ => Line::default(),
        };
        let places = [format!("CFA{offset:+}"), from_fp.unwrap_or_default()];
        Row { places, name: engine.word_name(shape, word), remark }
    };
    let words: Vec<_> = (0..shape.words.len()).map(word).collect();
    let alike = words.chunk_by(|a, b| (&a.name, &a.remark) == (&b.name, &b.remark));
    let words = alike.map(|same| {
        let Row { places, name, remark } = &same[same.len() - 1];
        let name =
            if same.len() > 1 { format!("{name}, {} words", same.len()) } else { name.clone() };
        Row { places: places.clone(), name, remark: remark.clone() }
    });
    let arguments =
        shape.takes_arguments.then(|| Row { name: "arguments".into(), ..Row::default() });
    let locals = role.runs_functions().then(|| Row {
        name: "locals".into(),
        remark: format!("<- {}", shape.stack_register.name(arch)).into(),
        ..Row::default()
    });
    arguments.into_iter().chain(words).chain(locals).collect()
}

fn boxed(rows: Vec<Row>) -> Page {
    let width = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0);
    let edge = ["", "", &format!("+-{}-+", "-".repeat(width))].map(|text| Tone::Dim.of(text));
    let mut table = Table::new();
    table.row(edge.clone());
    for Row { places: [from_cfa, from_fp], name, remark } in rows {
        let cell =
            Tone::Dim.of("| ").then(Tone::Plain, format!("{name:width$}")).then(Tone::Dim, " |");
        table.row([Tone::Dim.of(from_cfa), Tone::Dim.of(from_fp), cell, remark]);
    }
    table.row(edge);
    table.into_page()
}
