//! Reads from an `.eh_frame` of ours the three columns that SFrame has.

use std::ops::Range;

use gimli::{
    AArch64, BaseAddresses, CfaRule, CieOrFde, EhFrame, EndianSlice, FrameDescriptionEntry,
    LittleEndian, Operation, RegisterRule, UnwindContext, UnwindContextStorage, UnwindExpression,
    UnwindSection, UnwindTableRow, Vendor, X86_64, constants as dw,
};
use unwind_core::{Arch, Register, Section};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Where a CIE has its augmentation's letters, after the length, the id and the version.
const LETTERS: usize = 9;
/// The size of a PLT's entries on x86-64.
pub(super) const PLT_ENTRY: u8 = 16;

pub(super) struct Entry {
    pub range: Range<u64>,
    pub is_signal_frame: bool,
    pub has_b_key: bool,
    /// Whether the rows are those of one entry of a PLT, and hold for each.
    pub repeats: bool,
    /// Each with its offset in the function. `None` is a row with no return address.
    pub rows: Vec<(u32, Option<Row>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Row {
    pub cfa: Sum,
    /// `None` while it is where the call left it.
    pub return_address: Option<Sum>,
    /// `None` while it has its caller's value.
    pub frame_pointer: Option<Sum>,
    pub is_signed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Sum {
    /// `None` is the CFA.
    pub base: Option<Register>,
    pub offset: i64,
    /// Whether the value is the word at the sum, and not the sum itself.
    pub is_in_memory: bool,
}

/// gimli's own storage allows only three nested `DW_CFA_remember_state`.
struct Storage;

impl UnwindContextStorage<usize> for Storage {
    type Rules = [(gimli::Register, RegisterRule<usize>); 128];
    type Stack = Vec<UnwindTableRow<usize, Self>>;
}

/// The entries in which those columns are all sums.
pub(super) fn read(arch: Arch, section: &Section) -> Vec<Entry> {
    let (data, with_b_key) = without_notes(&section.data);
    let mut frames = EhFrame::new(&data, LittleEndian);
    if arch == Arch::Aarch64 {
        frames.set_vendor(Vendor::AArch64);
    }
    let bases = BaseAddresses::default().set_eh_frame(section.address);
    let (mut records, mut entries) = (frames.entries(&bases), Vec::new());
    let mut context = UnwindContext::<_, Storage>::new_in();
    while let Ok(Some(record)) = records.next() {
        if let CieOrFde::Fde(fde) = record
            && let Ok(fde) = fde.parse(EhFrame::cie_from_offset)
            && let table = (Table { arch, frames, fde: &fde })
            && let repeating = table.rows_of_plt(&bases, &mut context)
            && let repeats = repeating.is_some()
            && let Some(rows) = repeating.or_else(|| table.rows(&bases, &mut context))
        {
            entries.push(Entry {
                range: fde.initial_address()..fde.end_address(),
                is_signal_frame: fde.is_signal_trampoline(),
                has_b_key: with_b_key.contains(&fde.cie().offset()),
                repeats,
                rows,
            });
        }
    }
    entries
}

/// The section without the augmentations `B` and `G`, which gimli refuses, and the CIEs that had `B`.
fn without_notes(section: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let (mut data, mut with_b_key) = (Vec::new(), Vec::new());
    while let [length, id, ..] = section[data.len()..].as_chunks().0 {
        let size = 4 + u32::from_le_bytes(*length) as usize;
        let mut record = section[data.len()..][..size].to_vec();
        let mut at = LETTERS;
        while *id == [0; 4] && record[at] != 0 {
            with_b_key.extend((record[at] == b'B').then_some(data.len()));
            match record[at] {
                b'B' | b'G' => drop(record.remove(at)),
                _ => at += 1,
            }
        }
        record.resize(size, dw::DW_CFA_nop.0);
        data.extend(record);
    }
    (data, with_b_key)
}

/// One FDE. Its methods give `None` for a rule that is no sum.
struct Table<'a> {
    arch: Arch,
    frames: EhFrame<Bytes<'a>>,
    fde: &'a FrameDescriptionEntry<Bytes<'a>>,
}

impl Table<'_> {
    fn rows(
        &self,
        bases: &BaseAddresses,
        context: &mut UnwindContext<usize, Storage>,
    ) -> Option<Vec<(u32, Option<Row>)>> {
        let (mut table, mut rows) = (self.fde.rows(&self.frames, bases, context).ok()?, Vec::new());
        let column = self.fde.cie().return_address_register();
        while let Some(row) = table.next_row().ok()? {
            if row.start_address() < row.end_address().min(self.fde.end_address()) {
                let is_outermost = row.register(column) == Some(RegisterRule::Undefined);
                let columns = if is_outermost { None } else { Some(self.row(row)?) };
                rows.push(((row.start_address() - self.fde.initial_address()) as u32, columns));
            }
        }
        rows.dedup_by_key(|row| row.1);
        Some(rows)
    }

    /// The two rows of an FDE whose only CFA is `rsp + offset + ((rip & 15) >= pushed) << 3`.
    fn rows_of_plt(
        &self,
        bases: &BaseAddresses,
        context: &mut UnwindContext<usize, Storage>,
    ) -> Option<Vec<(u32, Option<Row>)>> {
        let (start, sp) = (self.fde.initial_address(), self.arch.stack_pointer());
        let row = self.fde.unwind_info_for_address(&self.frames, bases, context, start).ok()?;
        let CfaRule::Expression(expression) = row.cfa() else { return None };
        let [
            Operation::RegisterOffset { register: X86_64::RSP, offset, .. },
            Operation::RegisterOffset { register: X86_64::RA, offset: 0, .. },
            Operation::UnsignedConstant { value: 15 },
            Operation::And,
            Operation::UnsignedConstant { value: pushed @ 1..16 },
            Operation::Ge,
            Operation::UnsignedConstant { value: 3 },
            Operation::Shl,
            Operation::Plus,
        ] = self.operations(*expression)?[..]
        else {
            return None;
        };
        let is_whole = row.end_address() >= self.fde.end_address();
        if self.arch != Arch::X86_64 || !is_whole || !start.is_multiple_of(PLT_ENTRY.into()) {
            return None;
        }
        let before = self.row_with(row, Sum::of(Some(sp), offset))?;
        let after = Row { cfa: Sum::of(Some(sp), offset.checked_add(8)?), ..before };
        Some(vec![(0, Some(before)), (pushed as u32, Some(after))])
    }

    fn row(&self, row: &UnwindTableRow<usize, Storage>) -> Option<Row> {
        let cfa = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                Sum::of(Some(Register(register.0)), *offset)
            }
            CfaRule::Expression(expression) => self.expression(*expression)?,
        };
        self.row_with(row, cfa)
    }

    fn row_with(&self, row: &UnwindTableRow<usize, Storage>, cfa: Sum) -> Option<Row> {
        let [sp, fp] = [self.arch.stack_pointer(), self.arch.frame_pointer()];
        if ![Sum::of(Some(sp), 0), Sum::of(None, 0), cfa].contains(&self.value(row, sp)?) {
            return None;
        }
        let after_call = match self.arch.link_register() {
            Some(link) => Sum::of(Some(link), 0),
            None => Sum::of(None, -8).read()?,
        };
        let return_address =
            self.value(row, Register(self.fde.cie().return_address_register().0))?;
        Some(Row {
            cfa,
            return_address: Some(return_address).filter(|&sum| sum != after_call),
            frame_pointer: Some(self.value(row, fp)?).filter(|&sum| sum != Sum::of(Some(fp), 0)),
            is_signed: self.arch == Arch::Aarch64 && self.is_signed(row)?,
        })
    }

    fn is_signed(&self, row: &UnwindTableRow<usize, Storage>) -> Option<bool> {
        match row.register(AArch64::RA_SIGN_STATE) {
            None | Some(RegisterRule::Undefined | RegisterRule::SameValue) => Some(false),
            Some(RegisterRule::Constant(state)) => Some(state & 1 == 1),
            Some(RegisterRule::ValExpression(expression)) => match self.operations(expression)?[..]
            {
                [Operation::UnsignedConstant { value }] => Some(value & 1 == 1),
                _ => None,
            },
            _ => None,
        }
    }

    fn value(&self, row: &UnwindTableRow<usize, Storage>, of: Register) -> Option<Sum> {
        match row.register(gimli::Register(of.0)).unwrap_or(RegisterRule::SameValue) {
            RegisterRule::SameValue => Some(Sum::of(Some(of), 0)),
            RegisterRule::Register(other) => Some(Sum::of(Some(Register(other.0)), 0)),
            RegisterRule::ValOffset(offset) => Some(Sum::of(None, offset)),
            RegisterRule::Offset(offset) => Sum::of(None, offset).read(),
            RegisterRule::ValExpression(expression) => self.expression(expression),
            RegisterRule::Expression(expression) => self.expression(expression)?.read(),
            _ => None,
        }
    }

    fn expression(&self, expression: UnwindExpression<usize>) -> Option<Sum> {
        let operations = self.operations(expression)?;
        let (Operation::RegisterOffset { register, offset, .. }, rest) =
            operations.split_first()?
        else {
            return None;
        };
        let sum = Sum::of(Some(Register(register.0)), *offset);
        match rest {
            [] => Some(sum),
            [Operation::Deref { size: 8, space: false, .. }] => sum.read(),
            _ => None,
        }
    }

    fn operations(&self, expression: UnwindExpression<usize>) -> Option<Vec<Operation<Bytes<'_>>>> {
        let operations = expression.get(&self.frames).ok()?.operations(self.fde.cie().encoding());
        operations.collect::<Result<_, _>>().ok()
    }
}

impl Sum {
    fn of(base: Option<Register>, offset: i64) -> Self {
        Self { base, offset, is_in_memory: false }
    }

    /// The word that it points at, unless it is itself read from memory.
    fn read(self) -> Option<Self> {
        (!self.is_in_memory).then_some(Self { is_in_memory: true, ..self })
    }
}
