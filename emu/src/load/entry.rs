//! Makes a program out of an image and the call that was asked of it.

use std::collections::BTreeMap;

use unwind_core::{Arch, Module, Os, Process};

use super::{LoadError, functions::functions, image::Image, names::demangle};
use crate::model::{Program, program::Function};

pub(super) fn program(
    name: &str,
    image: Image,
    entry: Option<&str>,
    arguments: &[u64],
) -> Result<Program, LoadError> {
    let limit = image.arch.argument_registers(image.os).len();
    if arguments.len() > limit {
        return Err(LoadError::TooManyArguments { given: arguments.len(), limit });
    }
    let functions = functions(&image);
    let entry = match (entry, image.start_up) {
        (Some(entry), _) => find(&image, &functions, entry)?,
        (None, Some(start_up)) => start_up.main,
        (None, None) => return Err(LoadError::NeedsEntry(image.kind)),
    };

    let mut program = Program::new(name, Process::new(image.arch, image.os), entry);
    program.functions = functions;
    program.arguments = arguments.into();
    program.signs_pointers = signs_pointers(&image);
    program.is_binary = true;
    program.has_kernel = image.os == Os::Linux;
    program.start_up = image.start_up;
    program.imports = image.imports();
    let mut module = Module::new(name, image.range(), image.sections);
    (module.base, module.bias) = (image.base, image.bias);
    program.process.modules.push(module);
    program.segments = image.segments;
    if let Some((pointer, data)) = image.thread {
        program.thread_pointer = Some(pointer);
        program.segments.push(data);
    }
    image.stand_ins.add_to(&mut program);
    Ok(program)
}

/// The address that `name` stands for. An exact symbol wins over a demangled one, and a global
/// over a local.
fn find(image: &Image, functions: &[Function], name: &str) -> Result<u64, LoadError> {
    let stated = name.strip_prefix("0x").or(name.strip_prefix("sub_"));
    let address = stated.and_then(|digits| u64::from_str_radix(digits, 16).ok());
    let in_code = |address: &u64| image.code.iter().any(|code| code.contains(address));
    let symbols = || image.symbols.iter().filter(|symbol| in_code(&symbol.address));

    let mut found: Vec<_> = symbols().filter(|symbol| symbol.name == name).collect();
    if found.is_empty() {
        found.extend(symbols().filter(|symbol| demangle(&symbol.name) == name));
    } else if found.iter().any(|symbol| symbol.global) {
        found.retain(|symbol| symbol.global);
    }
    if found.iter().any(|symbol| symbol.is_indirect) {
        return Err(LoadError::IndirectEntry(name.into()));
    }
    let found: BTreeMap<_, _> = found.iter().map(|symbol| (symbol.address, &symbol.name)).collect();
    if found.len() > 1 {
        let choice = |(address, symbol): (&u64, &&String)| {
            format!("{:#x} ({symbol})", address.wrapping_sub(image.bias))
        };
        let choices = found.iter().map(choice).collect();
        return Err(LoadError::AmbiguousEntry { name: name.into(), choices });
    }
    let by_address = address.map(|stated| image.address(stated)).filter(in_code);
    found.into_keys().next().or(by_address).ok_or_else(|| LoadError::NoSuchEntry {
        name: name.into(),
        similar: most_similar(functions, name),
    })
}

fn most_similar(functions: &[Function], name: &str) -> Option<String> {
    let distance = |function: &Function| strsim::damerau_levenshtein(&function.name, name);
    let most = name.len().div_ceil(3);
    let near = functions.iter().filter(|function| function.name.len().abs_diff(name.len()) <= most);
    let best = near.min_by_key(|function| distance(function))?;
    (distance(best) <= most).then(|| best.name.clone())
}

/// Whether any instruction signs the link register.
fn signs_pointers(image: &Image) -> bool {
    const PACIAZ: u32 = 0xd503_231f;
    const PACIASP: u32 = 0xd503_233f;
    const PACIBZ: u32 = 0xd503_235f;
    const PACIBSP: u32 = 0xd503_237f;
    const PACIA_LR_SP: u32 = 0xdac1_03fe;
    const PACIB_LR_SP: u32 = 0xdac1_07fe;
    let signs = |word: &[u8; 4]| {
        let word = u32::from_le_bytes(*word);
        matches!(word, PACIAZ | PACIASP | PACIBZ | PACIBSP | PACIA_LR_SP | PACIB_LR_SP)
    };
    image.arch == Arch::Aarch64
        && image.code.iter().any(|code| {
            let bytes = image.bytes_from(code.start).unwrap_or_default();
            bytes.as_chunks().0.iter().take(((code.end - code.start) / 4) as usize).any(signs)
        })
}
