//! Sorts a function's statements by section, and puts the sections in order.
//!
//! ```text
//! the code that it starts in │ other code, such as `.text.unlikely` │ Item::Data │ data
//! ```

use indexmap::IndexMap;

use super::{
    data::variable_of,
    inert::is_inert,
    regions::Regions,
    relocations::THREAD_LOCAL,
    statements::{Fault, Statement},
};
use crate::assembler::{Checked, Item, Padding, listing::alignment};

/// How the names start of sections that neither the code nor a walk of its stack reads.
const LEFT_OUT: [&str; 14] = [
    ".debug",
    "__DWARF,",
    ".note",
    ".comment",
    ".drectve",
    ".llvm",
    "__LLVM,",
    ".linker-options",
    ".stack_sizes",
    ".gcc_except_table",
    "__TEXT,__gcc_except_tab",
    ".xdata",
    ".data.DW.ref.",
    ".data.rel.local.DW.ref.",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Code,
    Data,
    LeftOut,
}

struct Section {
    kind: Kind,
    items: Vec<Item>,
    regions: Regions,
}

#[derive(Default)]
pub(super) struct Sections {
    all: IndexMap<String, Section>,
    current: usize,
    /// The section that the first instruction is in.
    entry: Option<usize>,
}

impl Sections {
    /// Gives each statement its section. Those that only change the section are dropped, and so are
    /// those in a section that is left out.
    pub fn assign(statements: Vec<Statement>) -> Result<(Self, Vec<Statement>), Fault> {
        let (mut this, mut kept, mut pushed) = (Self::default(), Vec::new(), Vec::new());
        let text = this.add(".text".into(), Kind::Code);
        let (mut current, mut previous) = (text, text);
        for statement in statements {
            let fault = |message| statement.fault(message);
            let (name, operands) = statement.directive().unwrap_or_default();
            let next = match name.to_ascii_lowercase().as_str() {
                ".text" => text,
                ".data" | ".bss" => this.open(name).map_err(fault)?,
                ".seh_handlerdata" => this.open(".xdata").map_err(fault)?,
                ".section" => this.open(operands).map_err(fault)?,
                ".previous" => previous,
                ".pushsection" => {
                    pushed.push((current, previous));
                    this.open(operands).map_err(fault)?
                }
                ".popsection" => {
                    let none = || fault("no `.pushsection` comes before this".into());
                    (previous, current) = pushed.pop().ok_or_else(none)?;
                    previous
                }
                name if is_inert(name) && name != ".type" => continue,
                name => {
                    let is_variable = variable_of((name, operands)).is_some();
                    let section =
                        if is_variable { this.add(String::new(), Kind::Data) } else { current };
                    if this.admits(section, &statement).map_err(fault)? {
                        kept.push(Statement { section, ..statement });
                    }
                    continue;
                }
            };
            (current, previous) = (next, current);
        }
        Ok((this, kept))
    }

    fn add(&mut self, name: String, kind: Kind) -> usize {
        let entry = self.all.entry(name);
        let index = entry.index();
        entry.or_insert_with(|| Section { kind, items: Vec::new(), regions: Regions::default() });
        index
    }

    /// The section that `.section` names with these operands. ELF's and COFF's are a name and flags,
    /// and Mach-O's a segment, a name and attributes.
    fn open(&mut self, operands: &str) -> Checked<usize> {
        let parts: Vec<_> = operands.split(',').map(|part| part.trim().trim_matches('"')).collect();
        let is_mach_o = operands.split(',').nth(1).is_some_and(|p| p.trim().starts_with("__"));
        let (name, flags) = parts.split_at(if is_mach_o { 2 } else { 1 });
        let name = name.join(",");
        let starts = |names: &[&str]| names.iter().any(|start| name.starts_with(start));
        let is_executable = match is_mach_o {
            true => flags.contains(&"pure_instructions"),
            false => flags.first().is_some_and(|flags| flags.contains('x')),
        };
        let refuse = |cause| Err(format!("the section `{name}` is not supported: {cause}"));
        let kind = if name.is_empty() {
            return Err("expected the name of a section".into());
        } else if starts(&[".text", "__TEXT,__text"]) || is_executable {
            Kind::Code
        } else if starts(&LEFT_OUT) {
            Kind::LeftOut
        } else if starts(&[".tdata", ".tbss", ".tls", "__DATA,__thread"]) {
            return refuse(THREAD_LOCAL);
        } else if starts(&[".eh_frame", "__TEXT,__eh_frame", ".pdata"]) {
            return refuse("unwind tables are written with `.cfi_*` and `.seh_*` directives");
        } else if starts(&[".init_array", ".ctors", ".CRT$", "__DATA,__mod_init"]) {
            return refuse("a scenario runs no constructors");
        } else {
            Kind::Data
        };
        Ok(self.add(if name == "__TEXT,__text" { ".text".into() } else { name }, kind))
    }

    /// Whether the statement is kept. Code is never dropped in silence.
    fn admits(&self, section: usize, statement: &Statement) -> Checked<bool> {
        let about_code = [".cfi_", ".seh_", ".mark_", ".region", ".endregion"];
        let is_code = statement.is_instruction()
            || !statement.is_label
                && about_code.iter().any(|start| statement.text.starts_with(start));
        match self.all.get_index(section) {
            Some((name, Section { kind: Kind::Data | Kind::LeftOut, .. })) if is_code => Err(
                format!("this is in the section `{name}`, which holds no code: `.text` leaves it"),
            ),
            _ => Ok(self.all[section].kind != Kind::LeftOut),
        }
    }

    pub fn enter(&mut self, section: usize) {
        self.current = section;
    }

    pub fn is_code(&self) -> bool {
        self.all[self.current].kind == Kind::Code
    }

    pub fn regions(&mut self) -> &mut Regions {
        &mut self.all[self.current].regions
    }

    pub fn push(&mut self, item: Item) {
        let has_bytes = match &item {
            Item::Bytes(bytes) => !bytes.is_empty(),
            Item::Instruction(_)
            | Item::Reference(..)
            | Item::TwoReferences(..)
            | Item::Address(_)
            | Item::Computed(_) => true,
            _ => false,
        };
        if has_bytes && self.is_code() {
            self.entry.get_or_insert(self.current);
            self.regions().saw_code();
        }
        self.all[self.current].items.push(item);
    }

    /// Defines `label`, which was written as `name`. In code it also starts a region.
    pub fn label(&mut self, label: String, name: &str) {
        self.push(Item::Label(label));
        if self.is_code() {
            let regions = self.regions().label(name);
            self.all[self.current].items.extend(regions);
        }
    }

    /// All the items, with `literals` after the code and `slots` after the data, if there is code.
    pub fn join(self, literals: Vec<Item>, slots: impl Iterator<Item = Item>) -> Option<Vec<Item>> {
        let mut sections: Vec<_> = self.all.into_values().collect();
        let Section { mut items, mut regions, .. } = sections.remove(self.entry?);
        let mut data = Vec::new();
        for section in sections.into_iter().filter(|section| !section.items.is_empty()) {
            // Offsets in a section count from a start that is aligned for all of it.
            let start = Padding::to(alignment(&section.items));
            if section.kind == Kind::Code {
                items.extend(std::mem::replace(&mut regions, section.regions).close());
                items.extend([Item::Pad(start)].into_iter().chain(section.items));
            } else {
                data.push(Item::Pad(Padding { fill: Some(0), ..start }));
                data.extend(section.items);
            }
        }
        data.extend(slots);
        items.extend(literals);
        if !data.is_empty() {
            items.extend(regions.close().chain([Item::Data]).chain(data));
        }
        Some(items)
    }
}
