//! What inputs cost at ten times their usual size.

use std::{fs, path::Path};

use tempfile::TempDir;
use unwind_core::Arch;

use crate::{
    Result, stepwind,
    table::{Target, row},
    usage::{Usage, measure},
};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed");

/// Makes an input of some size in an empty folder, and gives the words with which to check it.
type Input = fn(&Path, usize) -> Result<Vec<String>>;

/// Each with its usual size, and the most that ten times that may cost.
const INPUTS: [(&str, Input, usize, f64); 6] = [
    ("labels in one `asm` body", labels, 990, 15.0),
    ("threads", threads, 100, 12.0),
    ("modules", modules, 30, 12.0),
    ("functions in a scenario", functions, 400, 12.0),
    ("scenarios in a folder", scenarios, 50, 12.0),
    ("findings in a report", findings, 1990, 12.0),
];

pub fn rows(turns: u32) -> Result<()> {
    for arch in Arch::ALL {
        let usage = best(1, |folder| baseline_frames(folder, arch))?;
        row(&format!("1,000 baseline frames, {arch}: MiB"), usage.peak_mib, Target::AtMost(200.0));
    }
    for (name, input, size, most) in INPUTS {
        let small = best(turns, |folder| input(folder, size))?;
        let large = best(turns, |folder| input(folder, 10 * size))?;
        let name = |what| format!("ten times {size} {name}: {what}");
        row(&name("time ratio"), large.cpu / small.cpu, Target::AtMost(most));
        row(&name("memory ratio"), large.peak_mib / small.peak_mib, Target::AtMost(10.0));
    }
    Ok(())
}

fn best(turns: u32, input: impl Fn(&Path) -> Result<Vec<String>>) -> Result<Usage> {
    let folder = TempDir::new()?;
    let words = input(folder.path())?;
    let words: Vec<_> =
        ["check", "--jobs=1"].into_iter().chain(words.iter().map(|it| &**it)).collect();
    let all = (0..turns).map(|_| stepwind(&words)).collect::<Result<Vec<_>>>()?;
    Ok(all.into_iter().min_by(|a, b| a.cpu.total_cmp(&b.cpu)).ok_or("there are no turns")?)
}

fn write(folder: &Path, name: &str, text: &str) -> Result<Vec<String>> {
    let path = folder.join(name);
    fs::write(&path, text)?;
    Ok(vec![path.display().to_string()])
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn baseline_frames(folder: &Path, arch: Arch) -> Result<Vec<String>> {
    let chain = lines(999, |n| format!("  f{n}: {{kind: baseline, body: [call: f{}]}}", n + 1));
    let text = format!(
        "arch: {arch}\nexpect: {{jit: known, gecko: known}}\nfunctions:\n  \
         main: {{body: [call: f0]}}\n{chain}  f999: {{kind: baseline}}\n"
    );
    write(folder, "deep.yaml", &text)
}

fn labels(folder: &Path, count: usize) -> Result<Vec<String>> {
    let body = lines(count, |n| format!("      label{n}:\n      nop"));
    let text = format!(
        "functions:\n  main:\n    asm: |\n      .cfi_startproc\n{body}      ret\n      .cfi_endproc\n"
    );
    write(folder, "labels.yaml", &text)
}

fn functions(folder: &Path, count: usize) -> Result<Vec<String>> {
    let calls = lines(count, |n| format!("      - call: f{n}"));
    let callees =
        lines(count, |n| format!("  f{n}: {{kind: {}}}", ["ion", "baseline", "native"][n % 3]));
    let text = format!(
        "expect: {{jit: known, gecko: known}}\nfunctions:\n  main:\n    body:\n{calls}{callees}"
    );
    write(folder, "functions.yaml", &text)
}

fn scenarios(folder: &Path, count: usize) -> Result<Vec<String>> {
    for n in 0..count {
        let text = format!(
            "expect: {{jit: known}}\nfunctions:\n  main: {{body: [call: f{n}]}}\n  f{n}: {{kind: ion}}\n"
        );
        write(folder, &format!("scenario-{n}.yaml"), &text)?;
    }
    Ok(vec![folder.display().to_string()])
}

/// A function whose table ends the walk has one at each instruction.
fn findings(folder: &Path, count: usize) -> Result<Vec<String>> {
    let body = lines(count, |_| "      nop".into());
    let text = format!(
        "arch: x86_64\nexpect: {{dwarf: [{{verdict: truncated}}]}}\nfunctions:\n  main:\n    asm: |\n      \
         .cfi_startproc\n      .cfi_undefined rip\n{body}      ret\n      .cfi_endproc\n"
    );
    Ok([write(folder, "findings.yaml", &text)?, vec!["--format=json".into()]].concat())
}

/// Builds `crowd.c`, and gives the words that run it with the C library's own faults left out.
fn crowd(folder: &Path, arguments: &[&str]) -> Result<Vec<String>> {
    let program = folder.join("crowd").display().to_string();
    measure("cc", &["-O2", "-pthread", &format!("{SOURCES}/crowd.c"), "-o", &program])?;
    let words = ["--only=work", "--run", &program];
    Ok(words.iter().chain(arguments).map(|&word| word.into()).collect())
}

fn threads(folder: &Path, count: usize) -> Result<Vec<String>> {
    crowd(folder, &[&count.to_string()])
}

fn modules(folder: &Path, count: usize) -> Result<Vec<String>> {
    let library = |n| folder.join(format!("lib{n}.so")).display().to_string();
    measure("cc", &["-O2", "-shared", "-fPIC", &format!("{SOURCES}/crowd.c"), "-o", &library(0)])?;
    (1..count).try_for_each(|n| fs::copy(library(0), library(n)).map(drop))?;
    crowd(folder, &[&count.to_string(), &folder.display().to_string()])
}
