//! Reads a scenario's `asm` into a listing.
//!
//! The text is cut into `statements`, from which `definitions` and `sections` take their own
//! directives. Each instruction that remains is then rewritten, by `att`, `relocations` and
//! `definitions`, into the one syntax that the encoder reads.

mod att;
mod cfi;
mod data;
mod definitions;
mod entry;
mod expression;
mod inert;
mod labels;
mod marks;
mod operands;
mod regions;
mod relocations;
mod sections;
mod seh;
mod statements;
mod strings;

use definitions::Definitions;
use indexmap::IndexMap;
use labels::Labels;
pub use labels::may_name;
use operands::{Directive, Operands};
use sections::Sections;
use statements::Statement;
use unwind_core::{Arch, KindId, Os};

use super::{Checked, Item, Listing, encode, tokens::Tokens};
use crate::{
    Error,
    yaml::{Located, Origin},
};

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
    let mut items = read(arch, symbol, source, names).map_err(|error| {
        let fits = |other: &Arch| *other != arch && read(*other, symbol, source, names).is_ok();
        let Some(other) = Arch::ALL.into_iter().find(fits) else { return error };
        let note = format!(
            "This is {other} assembly, and the scenario also runs on {arch}: give it \
             `arch: {other}`, or put the text under `asm: {{ {other}: ... }}`."
        );
        Error::at(error.origin(), format!("{}\n{note}", error.message()))
    })?;
    items.retain(|item| os == Os::Windows || !matches!(item, Item::Seh(_)));
    Ok(Listing { symbol: symbol.into(), items, tables: true })
}

fn read(
    arch: Arch,
    symbol: &str,
    source: &Located<String>,
    names: &dyn Names,
) -> Result<Vec<Item>, Error> {
    let error = |(line, message)| Error::at(&source.origin.line(line), message);
    let statements = statements::split(arch, source).map_err(error)?;
    let is_att = arch == Arch::X86_64 && att::starts_so(&statements);
    let is_pasted = is_att || entry::is_compiler_output(&statements);
    let (definitions, statements) = Definitions::take(statements).map_err(error)?;
    let (sections, statements) = Sections::assign(statements).map_err(error)?;
    let statements = statements::repeat(statements).map_err(error)?;
    let mut parser = Parser {
        arch,
        is_att,
        sections,
        definitions,
        labels: Labels::new(symbol, names, &statements),
        cfa: cfi::Cfa::on_entry(arch),
        literals: Vec::new(),
        slots: IndexMap::new(),
        space: 0,
    };
    if is_pasted {
        entry::check(&statements, &parser.labels).map_err(error)?;
    }
    for statement in &statements {
        parser.sections.enter(statement.section);
        parser.push(Item::Source(source.origin.clone(), statement.line));
        parser.statement(statement).map_err(|message| error(statement.fault(message)))?;
    }
    let slot = |(target, label)| [Item::Align(8), Item::Label(label), Item::Address(target)];
    let items = parser.sections.join(parser.literals, parser.slots.into_iter().flat_map(slot));
    items.ok_or_else(|| Error::at(&source.origin, "this assembly has no instruction"))
}

struct Parser<'a> {
    arch: Arch,
    /// Whether instructions are in AT&T syntax, at this point.
    is_att: bool,
    sections: Sections,
    definitions: Definitions,
    labels: Labels<'a>,
    cfa: cfi::Cfa,
    /// The labels and values that `ldr x0, =value` is waiting to place.
    literals: Vec<Item>,
    /// The function's own global offset table: for each label, that of a word with its address.
    slots: IndexMap<String, String>,
    /// How many bytes of filler and strings there are so far.
    space: usize,
}

impl<'a> Parser<'a> {
    fn push(&mut self, item: Item) {
        self.sections.push(item);
    }

    fn statement(&mut self, statement: &'a Statement) -> Checked<()> {
        if statement.is_label {
            let label = self.labels.define(&statement.text)?;
            self.sections.label(label, &statement.text);
            Ok(())
        } else if let Some((name, operands)) = statement.directive() {
            self.directive(&name.to_ascii_lowercase(), operands)
        } else {
            let text = self.labels.quote_functions(&statement.text);
            let text = if self.is_att { att::to_intel(&text)? } else { text };
            self.instruction(self.with_plain_names(&text)?)
        }
    }

    /// The text without relocations such as `@PLT`, and without the names that `.set` gives.
    fn with_plain_names(&self, text: &str) -> Checked<String> {
        self.definitions.expand(&relocations::rewrite(text, &self.labels)?)
    }

    /// The label for a name in the statement that is being read, whose bytes are yet to be pushed.
    fn resolve(&mut self, name: &str) -> Checked<String> {
        if name == "." || name == "$" {
            let here = self.labels.unnamed();
            self.push(Item::Label(here.clone()));
            return Ok(here);
        }
        let is_taken =
            || self.labels.is_defined(name) || self.labels.names.function(name).is_some();
        match relocations::slot_of(name).filter(|_| !is_taken()) {
            Some(target) => {
                let target = self.labels.resolve(target)?;
                Ok(self.slots.entry(target).or_insert_with(|| self.labels.unnamed()).clone())
            }
            None => self.labels.resolve(name),
        }
    }

    fn instruction(&mut self, text: String) -> Checked<()> {
        if self.arch == Arch::Aarch64
            && let Some((load, value)) =
                text.split_once('=').filter(|(load, _)| !load.contains('"'))
        {
            return self.load_literal(load, value);
        }
        let encoded = encode::instruction(self.arch, &text)?;
        let item = match (&encoded.fixup, &encoded.second) {
            (None, _) => Item::Instruction(text),
            (Some(fixup), None) => Item::Reference(text, self.resolve(&fixup.label)?),
            (Some(first), Some(second)) => Item::TwoReferences(
                text,
                [self.resolve(&first.label)?, self.resolve(&second.label)?],
            ),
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
        let value = self.value(&mut tokens, size.ok_or("`=` belongs in `ldr REG, =VALUE`")?)?;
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
        if let Some(is_att) = att::selected_by(name) {
            self.is_att = is_att && self.arch == Arch::X86_64;
            return Ok(());
        }
        if inert::is_inert(name) {
            return Ok(());
        }
        let own_seh = match self.arch {
            Arch::X86_64 => seh::X86_64,
            Arch::Aarch64 => seh::AARCH64,
        };
        let items = if let Some(bytes) = strings::read(name, operands) {
            let bytes = bytes?;
            self.reserve(bytes.len()).map(|()| vec![Item::Bytes(bytes)])?
        } else if let Some(read) = find(cfi::DIRECTIVES, name) {
            vec![Item::Cfi(self.read(read, &self.definitions.expand(operands)?)?)]
        } else if let Some(read) = find(seh::BOTH, name).or(find(own_seh, name)) {
            vec![Item::Seh(self.read(read, &self.definitions.expand(operands)?)?)]
        } else if let Some(read) = find(marks::DIRECTIVES, name) {
            vec![Item::Mark(self.read(read, operands)?)]
        } else if let Some(read) = find(data::DIRECTIVES, name) {
            self.read(read, &self.with_plain_names(operands)?)?
        } else if let Some(cause) = inert::refusal(name) {
            return Err(format!("the directive `{name}` is not supported: {cause}"));
        } else {
            let seh = names(seh::BOTH).chain(names(own_seh));
            let others = names(marks::DIRECTIVES).chain(names(data::DIRECTIVES));
            let known = names(cfi::DIRECTIVES)
                .chain(seh)
                .chain(others)
                .chain([".rept", ".section", ".set"]);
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
