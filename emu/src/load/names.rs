//! Symbols as people write them.

use cpp_demangle::DemangleOptions;

/// A Rust or C++ symbol without its hash or parameters; any other as it is. The suffix of a part
/// that the compiler split off stays, as it does in C: `parse.cold`.
pub(super) fn demangle(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return format!("{rust:#}");
    }
    let (mangled, suffix) = symbol.split_at(symbol.find('.').unwrap_or(symbol.len()));
    cpp(mangled).map_or_else(|| symbol.into(), |name| name + suffix)
}

fn cpp(mangled: &str) -> Option<String> {
    // The demangler also takes bare types, and would turn a C function `f` into `float`.
    let symbol = cpp_demangle::Symbol::new(mangled).ok().filter(|_| mangled.starts_with("_Z"))?;
    symbol.demangle(&DemangleOptions::new().no_params().no_return_type()).ok()
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn names_read_as_in_the_source() {
        for (symbol, name) in [
            ("f", "f"),
            ("parse.cold", "parse.cold"),
            ("_ZN2js3jit7BailoutEPvi", "js::jit::Bailout"),
            ("_ZL1tl.cold", "t.cold"),
            ("_ZN3std2rt10lang_start17h0123456789abcdefE", "std::rt::lang_start"),
            ("_RNvCs1234_7mycrate3foo", "mycrate::foo"),
            ("_Znonsense", "_Znonsense"),
        ] {
            assert_eq!(demangle(symbol), name);
        }
    }
}
