//! The words for a cause. They stay the same when a program is built in another way.

use std::cmp::Reverse;

use unwind_core::{CodeAddress, Location, View};

use crate::{
    code::{FunctionId, Symbols},
    model::report::TableDiagnosis,
};

/// What compilers put after a function's name, for a part or a copy of it: `parse.isra.0`.
const SUFFIXES: [&str; 9] = [
    "cold",
    "part",
    "isra",
    "constprop",
    "lto_priv",
    "localalias",
    "llvm",
    "__uniq",
    "specialized",
];
const OUTLINED: &str = "OUTLINED_FUNCTION";
pub(super) const NO_TABLE: &str = "no table";
pub(super) const BEYOND_FORMAT: &str = "beyond the format";

/// The library and the function.
pub(super) fn code(id: Option<FunctionId>, symbols: &Symbols) -> (Option<String>, String) {
    let named = id.filter(|&id| symbols.is_named(id)).map(|id| symbols.function(id));
    let function = named.map_or(NO_SYMBOL, |function| match &function.kind {
        Some(kind) if function.is_generated => kind,
        _ => source_name(&function.name),
    });
    let module = id.and_then(|id| symbols.library_of(id)).map(without_version);
    (module.map(field), function.replace(char::is_control, " ").trim().into())
}

pub(super) const NO_SYMBOL: &str = "(no symbol)";

fn source_name(name: &str) -> &str {
    let is_address = |digits: &str| u64::from_str_radix(digits, 16).is_ok();
    let is_suffix = |&(at, _): &(usize, &str)| {
        let word = name[at + 1..].split('.').next().unwrap_or_default();
        at > 0 && (SUFFIXES.contains(&word) || word.parse::<u64>().is_ok())
    };
    if name.ends_with("@plt") || name.starts_with(".plt") || name == ".iplt" {
        "(plt)"
    } else if name.strip_prefix("sub_").is_some_and(|rest| rest.len() > 2 && is_address(rest)) {
        NO_SYMBOL
    } else if name.starts_with(OUTLINED) {
        OUTLINED
    } else {
        name.match_indices('.').find(is_suffix).map_or(name, |(at, _)| &name[..at])
    }
}

fn without_version(library: &str) -> &str {
    library.find(".so.").map_or(library, |at| &library[..at + ".so".len()])
}

/// Text that can stand between the bars of a baseline.
pub(super) fn field(text: &str) -> String {
    text.replace(|c: char| c.is_control() || c == '|', " ").trim().into()
}

/// The widest region that is only a part of the function.
pub(super) fn region(id: FunctionId, at: CodeAddress, symbols: &Symbols) -> Option<String> {
    let holds = symbols.regions_at(id, at.for_lookup());
    let parts = holds.filter(|region| region.range != symbols.function(id).range);
    let widest = parts.min_by_key(|region| Reverse(region.range.end - region.range.start));
    let call = matches!(at, CodeAddress::Return(_)).then_some("call");
    widest.map(|region| region.name.as_str()).or(call).map(field)
}

pub(super) fn flaw(table: &TableDiagnosis) -> Option<String> {
    Some(match table {
        TableDiagnosis::Right => return None,
        TableDiagnosis::Missing => NO_TABLE.into(),
        TableDiagnosis::Unusable { .. } => "unusable table".into(),
        TableDiagnosis::WrongCfa { .. } => "wrong CFA".into(),
        TableDiagnosis::WrongReturnAddress => "wrong return address".into(),
        TableDiagnosis::UndeclaredSignature => "undeclared signature".into(),
        TableDiagnosis::WrongRegister { register } => format!("wrong {register}"),
        TableDiagnosis::OutOfReach => "out of the sampler's reach".into(),
        TableDiagnosis::Redirected => "replaced return address".into(),
        TableDiagnosis::NoEnd => "no end".into(),
        TableDiagnosis::BeyondFormat { .. } => BEYOND_FORMAT.into(),
    })
}

/// What sort of frame is lost or invented.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Sort {
    Tier(u16),
    Inlined,
    Label,
    Code,
}

impl Sort {
    pub(super) fn of(location: Location) -> Self {
        match location {
            Location::Script(script) if script.inline_depth > 0 => Self::Inlined,
            Location::Script(script) => Self::Tier(script.tier.0),
            Location::Code(_) => Self::Code,
            _ => Self::Label,
        }
    }

    fn name(self, symbols: &Symbols) -> &str {
        match self {
            Self::Tier(kind) => symbols.kind(unwind_core::KindId(kind)),
            Self::Inlined => "inlined",
            Self::Label => "label",
            Self::Code => "native",
        }
    }
}

/// The frames that a break affects.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Affected {
    pub(super) lost: Vec<Sort>,
    pub(super) invented: Vec<Sort>,
    /// Whether it loses more than one, or all that is left.
    pub(super) loses_several: bool,
    pub(super) loses_rest: bool,
}

impl Affected {
    pub(super) fn describe(&self, view: View, symbols: &Symbols) -> String {
        let sorts = |sorts: &[Sort]| {
            let mut names: Vec<_> = sorts.iter().map(|sort| sort.name(symbols)).collect();
            names.sort_unstable();
            field(&names.join(" and "))
        };
        let lost = (!self.lost.is_empty()).then(|| match view {
            _ if self.loses_rest => "loses the rest".into(),
            View::Physical if self.loses_several => "loses its callers".into(),
            View::Physical => "loses its caller".into(),
            _ => format!("loses {}", sorts(&self.lost)),
        });
        let invented = (!self.invented.is_empty()).then(|| match view {
            View::Physical => "invents frames".into(),
            _ => format!("invents {}", sorts(&self.invented)),
        });
        lost.into_iter().chain(invented).collect::<Vec<_>>().join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_named_as_in_its_source() {
        for (name, source) in [
            ("parse.isra.0.cold", "parse"),
            ("parse.llvm.8812", "parse"),
            ("nested.1", "nested"),
            ("runtime.main", "runtime.main"),
            (".Lfoo", ".Lfoo"),
            ("puts@plt", "(plt)"),
            (".iplt", "(plt)"),
            ("sub_11a0", "(no symbol)"),
            ("sub_one", "sub_one"),
            ("OUTLINED_FUNCTION_12", "OUTLINED_FUNCTION"),
        ] {
            assert_eq!(source_name(name), source);
        }
        assert_eq!(without_version("libssl.so.3.1"), "libssl.so");
    }
}
