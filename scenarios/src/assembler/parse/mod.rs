//! Reads a scenario's `asm` into a listing.

mod cfi;
mod data;
mod expression;
mod labels;
mod marks;
mod operands;
mod regions;
mod seh;
mod statements;

use labels::Labels;
use operands::{Directive, Operands};
use regions::Regions;
use statements::Statement;
use unwind_core::{Arch, KindId, Os};

use super::{Checked, Item, Listing, encode, tokens::Tokens};
use crate::{
    Error,
    yaml::{Located, Origin},
};

/// Directives of compiler output that change neither the code nor the way to unwind it.
const IGNORED: [&str; 14] = [
    ".text",
    ".globl",
    ".global",
    ".hidden",
    ".type",
    ".size",
    ".file",
    ".loc",
    ".arch",
    ".intel_syntax",
    ".cfi_sections",
    ".cfi_personality",
    ".cfi_lsda",
    ".seh_handler",
];

/// The names that assembly can use from the rest of its scenario.
pub trait Names {
    /// The symbol of the function with this name.
    fn function(&self, name: &str) -> Option<String>;

    /// The label of the record of the script with this name.
    fn script(&self, name: &str) -> Option<String>;

    /// The label of this text, for a label frame.
    fn label(&self, text: &str) -> Option<String>;

    /// The tier with this name.
    fn tier(&self, name: &str) -> Option<KindId>;

    /// The functions' names, from which an error suggests one.
    fn functions(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Reads one function's assembly. The listing has `tables` set.
pub fn parse(
    arch: Arch,
    os: Os,
    symbol: &str,
    source: &Located<String>,
    names: &impl Names,
) -> Result<Listing, Error> {
    let error = |line, message| Error::at(&source.origin.line(line), message);
    let statements = statements::split(arch, source).map_err(|(line, m)| error(line, m))?;
    let mut parser = Parser {
        arch,
        items: Vec::new(),
        labels: Labels::new(symbol, names, &statements),
        regions: Regions::default(),
        cfa: cfi::Cfa::on_entry(arch),
        literals: Vec::new(),
        space: 0,
        has_code: false,
    };
    for statement in &statements {
        parser.push(Item::Source(source.origin.clone(), statement.line));
        parser.statement(statement).map_err(|message| error(statement.line, message))?;
    }
    if !parser.has_code {
        return Err(Error::at(&source.origin, "this assembly has no instruction"));
    }
    let literals = parser.take_literals();
    let mut items = parser.items;
    items.extend(literals);
    items.retain(|item| os == Os::Windows || !matches!(item, Item::Seh(_)));
    Ok(Listing { symbol: symbol.into(), items, tables: true })
}

struct Parser<'a> {
    arch: Arch,
    items: Vec<Item>,
    labels: Labels<'a>,
    regions: Regions,
    cfa: cfi::Cfa,
    /// The labels and values that `ldr x0, =value` is waiting to place.
    literals: Vec<Item>,
    /// How many bytes of filler there are so far.
    space: usize,
    has_code: bool,
}

impl<'a> Parser<'a> {
    fn push(&mut self, item: Item) {
        let is_code = match &item {
            Item::Bytes(bytes) => !bytes.is_empty(),
            other => matches!(other, Item::Instruction(_) | Item::Reference(..) | Item::Address(_)),
        };
        if is_code {
            self.has_code = true;
            self.regions.saw_code();
        }
        self.items.push(item);
    }

    fn statement(&mut self, statement: &'a Statement) -> Checked<()> {
        if statement.is_label {
            self.items.push(Item::Label(self.labels.define(&statement.text)?));
            self.items.extend(self.regions.label(&statement.text));
            Ok(())
        } else if let Some((name, operands)) = statement.directive() {
            self.directive(&name.to_ascii_lowercase(), operands)
        } else {
            self.instruction(self.labels.quote_functions(&statement.text))
        }
    }

    fn instruction(&mut self, text: String) -> Checked<()> {
        if self.arch == Arch::Aarch64
            && let Some((load, value)) =
                text.split_once('=').filter(|(load, _)| !load.contains('"'))
        {
            return self.load_literal(load, value);
        }
        let item = match &encode::instruction(self.arch, &text)?.fixup {
            None => Item::Instruction(text),
            Some(fixup) if fixup.label == "." || fixup.label == "$" => {
                let here = self.labels.unnamed();
                self.push(Item::Label(here.clone()));
                Item::Reference(text, here)
            }
            Some(fixup) => Item::Reference(text, self.labels.resolve(&fixup.label)?),
        };
        self.push(item);
        Ok(())
    }

    /// `ldr x0, =value`, cut at the `=`.
    fn load_literal(&mut self, load: &str, value: &str) -> Checked<()> {
        let mut tokens = Tokens::new(load)?;
        let size = |register: String| match register.chars().next() {
            Some('x' | 'd' | 'f' | 'l') => Some(8),
            first => matches!(first, Some('w' | 's')).then_some(4),
        };
        let size = tokens.eat_word("ldr").then(|| tokens.take_word(size)).flatten();
        let size = size.filter(|_| tokens.eat(',') && tokens.is_empty());
        let mut tokens = Tokens::new(value)?;
        let value = match data::value(&mut tokens, size.ok_or("`=` belongs in `ldr REG, =VALUE`")?)?
        {
            Item::Address(name) => Item::Address(self.labels.resolve(&name)?),
            bytes => bytes,
        };
        tokens.end()?;
        let (text, label) = (format!("{load}literal"), self.labels.unnamed());
        encode::instruction(self.arch, &text)?;
        self.literals.extend([Item::Align(8), Item::Label(label.clone()), value]);
        self.push(Item::Reference(text, label));
        Ok(())
    }

    fn take_literals(&mut self) -> Vec<Item> {
        std::mem::take(&mut self.literals)
    }

    fn directive(&mut self, name: &str, operands: &str) -> Checked<()> {
        if IGNORED.contains(&name) {
            return Ok(());
        }
        let own_seh = match self.arch {
            Arch::X86_64 => seh::X86_64,
            Arch::Aarch64 => seh::AARCH64,
        };
        let items = if let Some(read) = find(cfi::DIRECTIVES, name) {
            vec![Item::Cfi(self.read(read, operands)?)]
        } else if let Some(read) = find(seh::BOTH, name).or(find(own_seh, name)) {
            vec![Item::Seh(self.read(read, operands)?)]
        } else if let Some(read) = find(marks::DIRECTIVES, name) {
            vec![Item::Mark(self.read(read, operands)?)]
        } else if let Some(read) = find(data::DIRECTIVES, name) {
            self.read(read, operands)?
        } else {
            let seh = names(seh::BOTH).chain(names(own_seh));
            let others = names(marks::DIRECTIVES).chain(names(data::DIRECTIVES));
            let known = names(cfi::DIRECTIVES).chain(seh).chain(others).chain([".rept"]);
            return Err(unknown(&format!("{} directive", self.arch), name, known));
        };
        items.into_iter().for_each(|item| self.push(item));
        Ok(())
    }

    fn read<T>(&mut self, (_, read): &Directive<T>, operands: &str) -> Checked<T> {
        let mut operands = Operands::new(self, operands)?;
        let value = read(&mut operands)?;
        operands.tokens.end().map(|()| value)
    }
}

fn find<'t, T>(table: &'t [Directive<T>], name: &str) -> Option<&'t Directive<T>> {
    table.iter().find(|directive| directive.0 == name)
}

fn names<T>(table: &[Directive<T>]) -> impl Iterator<Item = &'static str> {
    table.iter().map(|directive| directive.0)
}

/// The message for a name that is not among the `known`, with the nearest of them.
fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    Error::unknown(&Origin::default(), what, name, known).message().into()
}
