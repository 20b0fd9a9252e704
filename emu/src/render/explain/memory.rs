//! The registers, the runtime's state and the stack, with a name for each value that has one.

use unwind_core::{CodeAddress, LabelId, Location, Register, ScriptId, View};

use super::Legend;
use crate::{
    Program, Stop, TrueFrame,
    render::{Line, Page, Table, Tone, figures::counted},
};

/// How many of the innermost frames are always shown.
const INNER_FRAMES: usize = 4;
/// How many words below the stack pointer are shown: what an epilogue has just popped.
const WORDS_BELOW: u64 = 2;
/// A longer frame shows this many words at each end.
const WORDS_AT_EACH_END: u64 = 14;

pub(super) struct Snapshot<'a> {
    pub(super) stop: &'a Stop<'a>,
    pub(super) program: &'a Program,
    pub(super) legend: &'a dyn Legend,
}

impl Snapshot<'_> {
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
        let is_shown = |index: &usize| {
            *index < INNER_FRAMES || blamed.iter().any(|d| d.abs_diff(frames[*index].depth) <= 1)
        };
        let mut table = Table::with_figures(1..3);
        let sp = self.stop.sp();
        for address in (sp.saturating_sub(8 * WORDS_BELOW)..sp).step_by(8) {
            table.row(self.word(address, None, &frames).map(Line::dimmed));
        }
        let mut next = 0;
        // The root has no frame of its own.
        for index in (0..frames.len().saturating_sub(1)).filter(is_shown) {
            if index > next {
                table.row([Tone::Dim.of(format!("({})", counted(index - next, "more frame")))]);
            }
            next = index + 1;
            let start = frames[index].sp.unwrap_or(sp);
            let words = frames[next].sp.unwrap_or(start).saturating_sub(start) / 8;
            let mut title = Tone::Strong.of(self.stop.name(frames[index].location));
            let head = if words > 2 * WORDS_AT_EACH_END + 1 { WORDS_AT_EACH_END } else { words };
            for word in (0..head).chain(head.max(words.saturating_sub(WORDS_AT_EACH_END))..words) {
                if word > head && word == words - WORDS_AT_EACH_END {
                    table.row([Line::default(), Tone::Dim.of("..")]);
                }
                let mut row = self.word(start + 8 * word, Some(index), &frames);
                row[0] = std::mem::take(&mut title);
                table.row(row);
            }
            if words == 0 {
                table.row([title]);
            }
        }
        if frames.len() > next + 1 {
            table.row([
                Tone::Dim.of(format!("({})", counted(frames.len() - next - 1, "more frame")))
            ]);
        }
        titled("stack", "by true frame, innermost first", table)
    }

    /// A row of the stack: frame, place, value, what the value is, what the slot is, what points here.
    fn word(&self, address: u64, owner: Option<usize>, frames: &[&TrueFrame]) -> [Line; 6] {
        let value = self.stop.memory().word(address).ok();
        let slot = value.and_then(|value| self.slot(address, value, owner.unwrap_or(0), frames));
        let pointers = self.register_values().filter(|register| register.1 == address);
        let pointers = pointers.map(|register| register.0).collect::<Vec<_>>().join(", ");
        [
            Line::default(),
            Tone::Dim.of(self.meaning(address)),
            value.map_or("unmapped".into(), |value| format!("{value:#x}")).into(),
            value.map(|value| self.meaning(value)).unwrap_or_default().into(),
            Tone::Command.of(slot.unwrap_or_default()),
            if pointers.is_empty() { Line::default() } else { format!("<- {pointers}").into() },
        ]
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
            let offset = address.wrapping_sub(frames.get(index + 1)?.sp?) as i64;
            self.legend.slot(self.stop.function_at(at.for_lookup())?, offset, value)
        };
        let returns_to = |caller: &&TrueFrame| caller.is(&self.code(value));
        let passed = index.checked_sub(1).and_then(named_by).map(|name| format!("callee's {name}"));
        let return_address = frames.get(index + 1).copied().filter(returns_to);
        named_by(index).or(passed).or(return_address.map(|_| "return-address".into()))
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
