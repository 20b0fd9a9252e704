//! readelf finds the same rules in an exported scenario's `.sframe` as in its `.eh_frame`.

use std::{collections::BTreeMap, ops::Range, path::Path, process::Command};

use stepwind_scenarios::{
    files::{Document, Shelf},
    suite::Suite,
};
use unwind_core::Arch;

use super::with_executable;

/// Functions that need each width of start address and of offset, and signed return addresses.
const WIDTHS: &str = "pac: true
functions:
  main: { body: [call: long, call: longer] }
  long: { body: [work: 100, call: large] }
  longer: { body: [work: 30000, call: large] }
  large:
    asm:
      x86_64: 'sub rsp, 0x80; .cfi_adjust_cfa_offset 0x80; sub rsp, 0x8000; .cfi_adjust_cfa_offset 0x8000;
               add rsp, 0x8080; .cfi_def_cfa_offset 8; ret'
      aarch64: 'sub sp, sp, #0x80; .cfi_adjust_cfa_offset 0x80; sub sp, sp, #0x8000; .cfi_adjust_cfa_offset 0x8000;
                add sp, sp, #0x8000; .cfi_def_cfa_offset 0x80; add sp, sp, #0x80; .cfi_def_cfa_offset 0; ret'";

/// The rules for the CFA, the frame pointer and the return address, by the address of their row.
type Rows = BTreeMap<u64, [String; 3]>;

fn readelf(arguments: &[&str], file: &Path) -> String {
    let output = Command::new("readelf").args(arguments).arg(file).output().expect("readelf");
    assert!(output.status.success());
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    String::from_utf8(output.stdout).unwrap()
}

/// No release reads them all.
fn versions_that_readelf_reads() -> &'static [&'static str] {
    let text = readelf(&["--version"], Path::new(""));
    let release = text.lines().next().unwrap().rsplit(' ').next().unwrap();
    match release.split('.').nth(1).unwrap().parse().unwrap() {
        40 => &["1"],
        41..=44 => &["2"],
        45 => &["2", "2-pcrel"],
        46.. => &["2", "2-pcrel", "3"],
        _ => panic!("this needs binutils 2.40 or later, and not {release}"),
    }
}

fn hex(digits: &str) -> u64 {
    u64::from_str_radix(digits.trim_start_matches("0x").trim_end_matches(','), 16).unwrap()
}

fn sframe(file: &Path) -> Vec<(Range<u64>, Rows)> {
    let mut functions = Vec::new();
    for line in readelf(&["--sframe"], file).lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["func", _, _, "pc", "=", start, "size", "=", size, ..] => {
                functions
                    .push((hex(start)..hex(start) + size.parse::<u64>().unwrap(), Rows::new()));
            }
            // The outermost frame's row, to a release from before that erratum.
            [_, "sp+-1", ..] => {}
            [address, cfa, fp, ra] if address.len() == 16 => {
                let rules = [cfa, fp, ra.trim_end_matches("[s]")].map(String::from);
                functions.last_mut().unwrap().1.insert(hex(address), rules);
            }
            _ => {}
        }
    }
    functions
}

/// Each FDE's rows by its start, in the words of `readelf --sframe`.
fn dwarf(file: &Path, arch: Arch) -> BTreeMap<u64, Rows> {
    let [sp, fp] = [arch.stack_pointer(), arch.frame_pointer()].map(|it| it.name(arch));
    let (mut functions, mut start, mut columns) = (BTreeMap::<_, Rows>::new(), None, Vec::new());
    let text = readelf(&["--debug-dump=frames-interp"], file);
    for line in text.lines() {
        // A register is given as "r5 (rdi)".
        let words: Vec<_> = line.split_whitespace().filter(|it| !it.starts_with('(')).collect();
        match words[..] {
            [_, _, _, "CIE", ..] => start = None,
            [.., "FDE", _, range] => {
                start = Some(hex(&range[3..19]));
                // readelf prints no row for an FDE that adds nothing to its CIE.
                let cfa = if arch == Arch::X86_64 { "sp+8" } else { "sp+0" };
                functions.insert(
                    start.unwrap(),
                    [(start.unwrap(), [cfa, "u", "u"].map(String::from))].into(),
                );
            }
            ["LOC", ..] => columns = words,
            [address, cfa, ..] if address.len() == 16 && start.is_some() => {
                let of =
                    |name| columns.iter().position(|&it| it == name).map_or("u", |at| words[at]);
                let cfa = cfa.replace(sp, "sp").replace(fp, "fp");
                let rules = [cfa, of(fp).replace('s', "u"), of("ra").replace('s', "u")];
                functions.get_mut(&start.unwrap()).unwrap().insert(hex(address), rules);
            }
            _ => {}
        }
    }
    functions
}

/// Gives the sizes of the functions, and the number of rows compared.
fn assert_same_rules(file: &Path, arch: Arch, name: &str) -> (Vec<u64>, usize) {
    let (dwarf, mut sizes, mut compared) = (dwarf(file, arch), Vec::new(), 0);
    // On x86-64 the header has the return address.
    let columns = if arch == Arch::X86_64 { 2 } else { 3 };
    for (range, rows) in sframe(file) {
        let true_rows = &dwarf[&range.start];
        sizes.push(range.end - range.start);
        // The two listings have other words for the outermost frame and for flexible rows.
        let is_plain =
            |rule: &String| ["sp+", "fp+", "c-", "u"].iter().any(|it| rule.starts_with(it));
        if rows.is_empty() || !true_rows.values().flatten().all(is_plain) {
            continue;
        }
        for &address in rows.keys().chain(true_rows.keys()).filter(|it| range.contains(it)) {
            let at =
                |rows: &Rows| rows.range(..=address).next_back().unwrap().1[..columns].to_vec();
            assert_eq!(at(&rows), at(true_rows), "{name} on {arch}, at {address:#x}");
            compared += 1;
        }
    }
    (sizes, compared)
}

#[test]
fn readelf_reads_back_the_rows_of_a_plt_as_repeating() {
    for version in versions_that_readelf_reads() {
        let yaml = format!("sframe: {version}\nextends: plt-entry");
        let scenario = Document::from_text(Shelf::Library, "a.yaml".as_ref(), &yaml).unwrap();
        let suite = Suite::of(scenario, Default::default()).unwrap();
        let program = suite.cases()[0].compile().unwrap().program;
        let text = with_executable(&program, |file| readelf(&["--sframe"], file));
        let rows = text.split_once("STARTPC[m]").expect(&text).1.lines().skip(1).take(2);
        let words: Vec<_> = rows.flat_map(|row| row.split_whitespace().take(2)).collect();
        assert_eq!(words, ["0000000000000000", "sp+8", "000000000000000b", "sp+16"]);
    }
}

#[test]
fn readelf_reads_back_every_row() {
    let library = Suite::library(Default::default()).unwrap();
    let names = library.cases().iter().map(|case| case.name());
    let mut texts: Vec<_> = names.map(|name| format!("extends: {name}")).collect();
    texts.dedup();
    texts.push(WIDTHS.into());
    for version in versions_that_readelf_reads() {
        let (mut sizes, mut compared) = (Vec::new(), 0);
        for text in &texts {
            let yaml = format!("sframe: {version}\n{text}");
            let scenario = Document::from_text(Shelf::Library, "a.yaml".as_ref(), &yaml).unwrap();
            let suite = Suite::of(scenario, Default::default()).unwrap();
            for case in suite.cases().iter().filter(|case| case.target().os == Default::default()) {
                let program = case.compile().unwrap().program;
                if program.signals.is_empty() {
                    let arch = program.process.arch;
                    let found =
                        with_executable(&program, |file| assert_same_rules(file, arch, text));
                    sizes.extend(found.0);
                    compared += found.1;
                }
            }
        }
        for range in [1..0x100, 0x101..0x1_0000, 0x1_0001..u64::MAX] {
            assert!(sizes.iter().any(|size| range.contains(size)), "{range:?}");
        }
        println!("version {version}: {} functions, {compared} rows", sizes.len());
        assert!(compared > 1000);
    }
}
