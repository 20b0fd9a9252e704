//! The registers, the runtime's state and the stack, with a name for each value that has one.

use std::ops::Range;

use unwind_core::{CodeAddress, LabelId, Location, Register, ScriptId, View};

use super::Legend;
use crate::{
    model::Program,
    oracle::TrueFrame,
    page::{Line, Page, Table, Tone, figures::counted},
    session::Stop,
};

/// How many of the innermost frames are always shown.
const INNER_FRAMES: usize = 4;
/// The same under a JIT, whose unwinders start from an activation some way up the stack.
const INNER_FRAMES_WITH_RUNTIME: usize = 12;
/// How many words below the stack pointer are shown: what an epilogue has just popped.
const WORDS_BELOW: u64 = 2;
/// A longer frame shows this many words at each end.
const WORDS_AT_EACH_END: u64 = 14;

pub(super) struct State<'a> {
    pub(super) stop: &'a Stop<'a>,
    pub(super) program: &'a Program,
    pub(super) legend: &'a dyn Legend,
}

/// A word of the stack.
struct Word {
    address: u64,
    value: Option<u64>,
    slot: Option<String>,
    /// The registers that point at it.
    pointers: Vec<&'static str>,
}

/// Frame, what points here, place, value, what the value points at, what the slot is for.
type Row = [Line; 6];

impl Word {
    fn is_blank(&self) -> bool {
        self.value == Some(0) && self.pointers.is_empty()
    }

    fn cells(&self, state: &State<'_>) -> Row {
        let arrow = if self.pointers.is_empty() { "" } else { " ->" };
        [
            Line::default(),
            (self.pointers.join(", ") + arrow).into(),
            Tone::Dim.of(state.meaning(self.address)),
            self.value.map_or("unmapped".into(), |value| format!("{value:#x}")).into(),
            self.value.map(|value| state.meaning(value)).unwrap_or_default().into(),
            Tone::Command.of(self.slot.as_deref().unwrap_or_default()),
        ]
    }
}

impl State<'_> {
    pub(super) fn registers(&self) -> Page {
        let cells = |(name, value)| {
            [Tone::Dim.of(name), format!("{value:#x}").into(), self.meaning(value).into()]
        };
        let registers: Vec<_> = self.register_values().filter(|r| r.1 != 0).map(cells).collect();
        let (left, right) = registers.split_at(registers.len().div_ceil(2));
        let mut table = Table::new();
        for (index, cells) in left.iter().enumerate() {
            table.row(cells.iter().chain(right.get(index).into_iter().flatten()).cloned());
        }
        titled("registers", "the others are zero", table)
    }

    pub(super) fn runtime(&self) -> Page {
        let fields = self.legend.runtime_fields();
        let Some(runtime) = self.stop.process().runtime.filter(|_| !fields.is_empty()) else {
            return Page::new();
        };
        let mut table = Table::new();
        for (name, address) in fields.iter().zip((runtime..).step_by(8)) {
            if let Ok(value) = self.stop.memory().word(address) {
                table.row([
                    Tone::Dim.of(name),
                    format!("{value:#x}").into(),
                    self.meaning(value).into(),
                ]);
            }
        }
        titled("runtime", "", table)
    }

    /// The innermost frames, and those next to the `blamed` depths.
    pub(super) fn stack(&self, blamed: &[usize]) -> Page {
        let frames: Vec<_> = self.stop.truth(View::Physical).frames().collect();
        let has_runtime = !self.legend.runtime_fields().is_empty();
        let inner = if has_runtime { INNER_FRAMES_WITH_RUNTIME } else { INNER_FRAMES };
        let is_shown = |&index: &usize| {
            index < inner || blamed.iter().any(|d| d.abs_diff(frames[index].depth) <= 1)
        };
        let mut table = Table::with_figures(1..4);
        let sp = self.stop.sp();
        for address in (sp.saturating_sub(8 * WORDS_BELOW)..sp).step_by(8) {
            let word = Word {
                slot: Some("below the stack pointer".into()),
                ..self.word(address, 0, &frames)
            };
            table.row(word.cells(self).map(Line::dimmed));
        }
        let indices: Vec<_> = (0..frames.len()).collect();
        for stretch in indices.chunk_by(|a, b| is_shown(a) == is_shown(b)) {
            if !is_shown(&stretch[0]) {
                table.row([Tone::Dim.of(format!("({})", counted(stretch.len(), "more frame")))]);
                continue;
            }
            for &index in stretch {
                let mut rows = self.frame(index, &frames);
                rows.resize_with(rows.len().max(1), Row::default);
                rows[0][0] = Tone::Strong.of(self.stop.name(frames[index].location));
                rows.into_iter().for_each(|row| table.row(row));
            }
        }
        titled("stack", "by true frame, innermost first", table)
    }

    /// The words from a frame's stack pointer up to its caller's. The root has only its record.
    fn frame(&self, index: usize, frames: &[&TrueFrame]) -> Vec<Row> {
        let start = frames[index].sp.unwrap_or(self.stop.sp());
        let end = frames.get(index + 1).and_then(|caller| caller.sp);
        let count = end.map_or(2, |end| end.saturating_sub(start) / 8);
        let words = |range: Range<u64>| {
            let words: Vec<_> = range.map(|n| self.word(start + 8 * n, index, frames)).collect();
            let stretches = words.chunk_by(|a, b| a.is_blank() && b.is_blank() && a.slot == b.slot);
            let row = |same: &[Word]| {
                let mut row = same[0].cells(self);
                if same.len() > 1 {
                    row[4] = Tone::Dim.of(format!("({} words)", same.len()));
                }
                row
            };
            stretches.map(row).collect::<Vec<_>>()
        };
        if count <= 2 * WORDS_AT_EACH_END + 1 {
            return words(0..count);
        }
        let mut gap = Row::default();
        gap[2] = Tone::Dim.of("..");
        [words(0..WORDS_AT_EACH_END), vec![gap], words(count - WORDS_AT_EACH_END..count)].concat()
    }

    fn word(&self, address: u64, index: usize, frames: &[&TrueFrame]) -> Word {
        let value = self.stop.memory().word(address).ok();
        let pointers = self.register_values().filter(|register| register.1 == address);
        Word {
            address,
            value,
            slot: value.and_then(|value| self.slot(address, value, index, frames)),
            pointers: pointers.map(|register| register.0).collect(),
        }
    }

    /// A word in the frame with this index is either its own, or one that it pushed for its callee.
    fn slot(
        &self,
        address: u64,
        value: u64,
        index: usize,
        frames: &[&TrueFrame],
    ) -> Option<String> {
        let named_by = |index: usize| {
            let Location::Code(at) = frames.get(index)?.location else { return None };
            let (function, cfa) =
                (self.stop.function_at(at.for_lookup())?, frames.get(index + 1)?.sp?);
            let read = |offset| self.stop.memory().word(cfa.wrapping_add_signed(offset)).ok();
            self.legend.slot(function, address.wrapping_sub(cfa) as i64, &read)
        };
        let returns_to = |caller: &&TrueFrame| caller.is(&self.code(value));
        let passed = index.checked_sub(1).and_then(named_by).map(|name| format!("callee's {name}"));
        let return_address = frames.get(index + 1).copied().filter(returns_to);
        passed.or_else(|| named_by(index)).or(return_address.map(|_| "return-address".into()))
    }

    fn code(&self, value: u64) -> Location {
        Location::Code(CodeAddress::Interrupted(value & !self.stop.process().signature_mask))
    }

    /// What a value points at, if anything.
    fn meaning(&self, value: u64) -> String {
        let (process, stack) = (self.stop.process(), self.stop.stack_bounds());
        let unsigned = value & !process.signature_mask;
        if (stack.start..=stack.end).contains(&value) {
            format!("sp{:+}", value.wrapping_sub(self.stop.sp()) as i64)
        } else if let Some(script) = self.program.scripts.get(&ScriptId(value)) {
            format!("script {script}")
        } else if let Some(label) = self.program.labels.get(&LabelId(value)) {
            format!("\"{label}\"")
        } else if process.runtime == Some(value) {
            "runtime".into()
        } else if self.stop.function_at(unsigned).is_some() {
            let signed = if unsigned == value { "" } else { ", signed" };
            format!("{}{signed}", self.stop.name(self.code(value)))
        } else {
            String::new()
        }
    }

    fn register_values(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let names = self.stop.process().arch.register_names();
        let value = |(number, name): (u16, &&'static str)| {
            Some((*name, self.stop.registers().get(Register(number))?))
        };
        (0..).zip(names).filter_map(value)
    }
}

fn titled(title: &str, remark: &str, table: Table) -> Page {
    let mut page = Page::new();
    page.line(Tone::Strong.of(title).then(Tone::Dim, format_args!("  {remark}")));
    page.nest(2, table.into_page());
    page
}
