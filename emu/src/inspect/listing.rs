//! A function's disassembly, with its regions and marks.

use std::ops::ControlFlow;

use unwind_core::{CodeAddress, KindId, LabelId, Location, ScriptFrame, ScriptId};

use crate::{
    model::{
        Options, Program,
        program::{Function, Mark, Operand},
    },
    page::{Line, Page, Table, Tone},
    session::{Stop, observe},
};

/// Bounds the work on a symbol whose size is absurd.
const MOST_INSTRUCTIONS: usize = 100_000;

/// The code of the functions that `is_wanted` picks, in address order. Code that the program writes
/// as it runs comes last, as it is when first entered. Of a launched program, it is the code
/// that is there at the first stop.
pub fn listing(program: &Program, is_wanted: impl Fn(&Function) -> bool) -> Result<Page, String> {
    let mut present: Vec<_> = program.functions.iter().filter(|f| is_wanted(f)).collect();
    present.sort_by_key(|function| function.range.start);
    let revised = program.revisions.iter().flat_map(|revision| &revision.functions);
    let mut to_come: Vec<_> = revised.filter(|function| is_wanted(function)).collect();
    let mut page = Page::new();
    let observed = observe(&program.muted(), &mut [], &Options::default(), |stop| {
        for function in stop.functions().filter(|f| program.is_launched() && is_wanted(f)) {
            page.section(Listing { stop, function }.whole());
        }
        let entered = to_come.extract_if(.., |function| *function == stop.function());
        for function in present.drain(..).chain(entered) {
            page.section(Listing { stop, function }.whole());
        }
        if to_come.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    observed.error.filter(|_| page.is_empty()).map_or(Ok(page), Err)
}

/// A function as memory holds it at a stop.
pub(super) struct Listing<'a> {
    pub(super) stop: &'a Stop<'a>,
    pub(super) function: &'a Function,
}

impl Listing<'_> {
    /// The address of each instruction from `first`, up to the end or to bytes that do not decode.
    pub(super) fn starts(&self, first: u64) -> impl Iterator<Item = u64> {
        let next = |&at: &u64| Some(at + u64::from(self.stop.instruction_at(at)?.1));
        let starts = std::iter::successors(Some(first), next).take(MOST_INSTRUCTIONS);
        starts.take_while(|at| self.function.range.contains(at))
    }

    /// The instructions at these addresses, with `>` at `pc`.
    pub(super) fn excerpt(&self, addresses: impl Iterator<Item = u64>, pc: u64) -> Page {
        let mut table = Table::with_figures(1..2);
        for at in addresses {
            let (marker, tone) = if at == pc { (">", Tone::Strong) } else { ("", Tone::Plain) };
            table.row([tone.of(marker)].into_iter().chain(self.instruction(at, tone)));
        }
        table.into_page()
    }

    fn whole(&self) -> Page {
        let mut table = Table::with_figures(0..1);
        for at in self.starts(self.function.range.start) {
            for (_, mark) in self.function.marks.iter().filter(|mark| mark.0 == at) {
                table.row([Line::default(), Tone::Command.of(self.mark(mark))]);
            }
            table.row(self.instruction(at, Tone::Plain));
        }
        let Function { name, kind, range, .. } = self.function;
        let kind = kind.as_ref().map(|kind| format!("{kind}, ")).unwrap_or_default();
        let mut page = Page::new();
        page.line(
            Tone::Strong
                .of(format!("{name}:"))
                .then(Tone::Dim, format!("  {kind}at {:#x}", range.start)),
        );
        page.nest(2, table.into_page());
        page
    }

    fn instruction(&self, at: u64, tone: Tone) -> [Line; 3] {
        let text = self.stop.instruction_at(at).map_or("(not an instruction)".into(), |i| i.0);
        let regions: Vec<_> = self.function.regions_at(at).collect();
        let offset = format!("+{}", at - self.function.range.start);
        [Tone::Dim.of(offset), tone.of(text), Tone::Dim.of(regions.join(", "))]
    }

    /// As a scenario's assembly writes it.
    fn mark(&self, mark: &Mark) -> String {
        let process = self.stop.process();
        let kind = |kind: KindId| process.kinds.get(usize::from(kind.0)).map_or("?", |name| name);
        let operand = |operand: Operand, name: &dyn Fn(u64) -> String| match operand {
            Operand::Register(register) => register.name(process.arch).into(),
            Operand::Constant(address) => name(address),
        };
        let name = |location| self.stop.name(location);
        let code = |address| name(Location::Code(CodeAddress::Return(address))).to_string();
        match *mark {
            Mark::PushScript { script, tier, inlined } => {
                let frame = |id| ScriptFrame { script: ScriptId(id), tier, inline_depth: 0 };
                let script = operand(script, &|id| name(Location::Script(frame(id))).base().into());
                let inlined = if inlined { ", inlined" } else { "" };
                format!(".mark_push_script {script}, {}{inlined}", kind(tier))
            }
            Mark::PushLabel { label } => {
                let label = operand(label, &|id| name(Location::Label(LabelId(id))).to_string());
                format!(".mark_push_label {label}")
            }
            Mark::Settle => ".mark_settle".into(),
            Mark::Leave => ".mark_leave".into(),
            Mark::Pop => ".mark_pop".into(),
            Mark::PopAfterJump => ".mark_pop_after_jump".into(),
            Mark::ChangeTier { tier, frames } => {
                format!(".mark_change_tier {}, {frames}", kind(tier))
            }
            Mark::PushFrame { return_address, below, scripts } => {
                format!(".mark_push_frame {}, {below}, {scripts}", operand(return_address, &code))
            }
            Mark::SetReturnAddress(to) => {
                format!(".mark_set_return_address {}", operand(to, &code))
            }
            Mark::PopsArguments(bytes) => format!(".mark_pops_arguments {bytes}"),
            Mark::MoveFrame(bytes) => format!(".mark_move_frame {bytes}"),
            Mark::UnwindTo { keep } => format!(".mark_unwind_to {keep}"),
        }
    }
}
