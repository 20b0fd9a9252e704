//! Assembly that both this assembler and LLVM's accept.

use unwind_core::{Arch, Os};

/// The characters that matter to the grammar.
pub const CHARACTERS: &str = "0123456789abcdefhlqrsvwxz+-*,:;[]{}()#!=.\"< \n";

/// A function with unwind directives.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub arch: Arch,
    pub os: Os,
    pub source: &'static str,
}

/// One instruction each. They may name the label `a`, which is just before them.
pub fn instructions(arch: Arch) -> Vec<&'static str> {
    let text = match arch {
        Arch::X86_64 => include_str!("x86_64.s"),
        Arch::Aarch64 => include_str!("aarch64.s"),
    };
    text.lines().filter(|line| !line.is_empty()).collect()
}

/// Blank lines separate the functions of a file.
pub fn functions() -> Vec<Function> {
    let files = [
        (Arch::X86_64, Os::Linux, include_str!("x86_64-linux.s")),
        (Arch::X86_64, Os::Macos, include_str!("x86_64-macos.s")),
        (Arch::X86_64, Os::Windows, include_str!("x86_64-windows.s")),
        (Arch::Aarch64, Os::Linux, include_str!("aarch64-linux.s")),
        (Arch::Aarch64, Os::Macos, include_str!("aarch64-macos.s")),
        (Arch::Aarch64, Os::Windows, include_str!("aarch64-windows.s")),
    ];
    let split = |(arch, os, text): (_, _, &'static str)| {
        text.split("\n\n").map(move |source| Function { arch, os, source })
    };
    files.into_iter().flat_map(split).collect()
}

/// `text` with a character inserted, replaced or removed, or else cut short.
pub fn edit(text: &str, position: usize, character: Option<char>, replace: bool) -> String {
    let rest = match (character, replace) {
        (None, false) if position > 0 => "",
        (Some(_), false) => &text[position..],
        _ => &text[position + 1..],
    };
    format!("{}{}{rest}", &text[..position], String::from_iter(character))
}
