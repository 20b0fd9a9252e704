//! Function bounds and names, and the choice of an entry.

use stepwind_emu::{
    Program,
    load::{Binary, Format},
};
use unwind_core::Arch;

use crate::fixture::{self, load};

fn symbols(entry: &str) -> Result<Program, String> {
    load("symbols.x86_64.elf", Some(entry), &[])
        .map(|mut all| all.remove(0))
        .map_err(|e| e.to_string())
}

fn sizes(program: &Program) -> Vec<(&str, u64)> {
    program.functions.iter().map(|f| (f.name.as_str(), f.range.end - f.range.start)).collect()
}

fn entry_name(program: &Program) -> &str {
    &program.functions.iter().find(|f| f.range.start == program.entry).unwrap().name
}

#[test]
fn untyped_symbols_aliases_and_bare_table_entries_make_functions() {
    let program = symbols("untyped").unwrap();
    let unnamed = format!("sub_{:x}", program.entry + 5);
    let overloads = [("js::run", 1), ("js::run", 1), ("js::step", 1), ("js::step.cold", 1)];
    assert_eq!(sizes(&program)[..3], [("untyped", 2), ("sized", 3), (&unnamed, 2)]);
    assert_eq!(sizes(&program)[3..], overloads);
}

#[test]
fn a_label_inside_a_sized_function_is_a_region() {
    let program = symbols("sized").unwrap();
    let [label] = &program.functions[1].regions[..] else { panic!("not one region") };
    assert_eq!(
        (label.name.as_str(), &label.range),
        ("label", &(program.entry + 1..program.entry + 3))
    );
}

#[test]
fn an_entry_is_a_symbol_a_demangled_name_or_an_address() {
    let address = format!("{:#x}", symbols("sized").unwrap().entry);
    for (entry, name) in [
        ("__alias", "sized"),
        (&address, "sized"),
        ("js::step", "js::step"),
        ("_ZN2js3runEl", "js::run"),
    ] {
        assert_eq!(entry_name(&symbols(entry).unwrap()), name);
    }
}

#[test]
fn a_bad_entry_is_explained() {
    let error = |entry| symbols(entry).unwrap_err();
    assert_eq!(error("sizde"), "no function is called `sizde`: did you mean `sized`?");
    assert_eq!(error("variable"), "no function is called `variable`");
    assert_eq!(error("0x10"), "no function is called `0x10`");
    assert!(error("js::run").contains("(_ZN2js3runEi), 0x"), "{}", error("js::run"));
}

#[test]
fn a_file_that_cannot_start_asks_for_an_entry() {
    for file in
        ["workload.x86_64.elf", "linking.aarch64.so", "workload.x86_64.dll", "workload.dylib"]
    {
        let error = load(file, None, &[]).unwrap_err().to_string();
        assert!(error.ends_with("name a function to call with `--entry`"), "{file}: {error}");
    }
}

#[test]
fn arguments_must_fit_in_registers() {
    let error = load("workload.x86_64.dll", Some("run"), &[0; 5]).unwrap_err();
    assert_eq!(error.to_string(), "5 arguments were given, but only 4 fit in registers");
}

#[test]
fn a_file_with_no_symbols_or_sections_takes_its_bounds_from_its_tables() {
    let lengths = |file| {
        let program = load(file, Some("run"), &[]).unwrap().remove(0);
        sizes(&program).into_iter().map(|(_, size)| size).collect::<Vec<_>>()
    };
    assert_eq!(lengths("workload-stripped.x86_64.so"), lengths("workload.x86_64.elf"));
}

#[test]
fn every_format_names_the_same_functions() {
    for file in
        ["workload.aarch64.elf", "workload.x86_64.dll", "workload.aarch64.dll", "workload.dylib"]
    {
        for program in load(file, Some("run"), &[]).unwrap() {
            let mut names: Vec<_> = program.functions.iter().map(|f| &f.name).collect();
            names.sort();
            assert_eq!(names, ["chain", "less", "mix", "run", "sort", "tree"], "{file}");
        }
    }
}

#[test]
fn a_fat_file_lists_both_architectures_and_a_thin_one_refuses_the_other() {
    let fat = Binary::new("fat", fixture::bytes("workload.dylib")).unwrap();
    assert_eq!((fat.format(), fat.architectures()), (Format::MachO, &Arch::ALL[..]));
    let thin = Binary::new("thin", fixture::bytes("workload.x86_64.dll")).unwrap();
    let error = thin.load(Arch::Aarch64, Some("run"), &[]).unwrap_err();
    assert_eq!(error.to_string(), "the file has no aarch64 code");
}

#[test]
fn pointers_are_signed_only_where_the_code_signs() {
    let signs = |file| load(file, Some("run"), &[]).unwrap()[0].signs_pointers;
    assert!(signs("workload-signed.aarch64.elf"));
    assert!(!signs("workload.aarch64.elf"));
}
