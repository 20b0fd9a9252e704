//! Packed ARM64 entries, of which a compiler emits only a few. LLVM says which prologue each stands
//! for, and that prologue is run.

use std::{fmt::Write, fs};

use stepwind_emu::Sampler;
use tempfile::TempDir;
use unwind_core::{Arch, Os};

use super::{clang, judge, run_in};

/// Entries of length zero.
fn entries() -> Vec<u32> {
    let mut entries = Vec::new();
    for fields in (0..1 << 10).map(|bits: u32| bits << 13) {
        let field = |lowest: u32, width: u32| (fields >> lowest) & ((1 << width) - 1);
        let (reg_f, reg_i, homes, cr) = (field(13, 3), field(16, 4), field(20, 1), field(21, 2));
        let words = reg_i + u32::from(cr == 1) + reg_f + u32::from(reg_f > 0);
        // LLVM 19 departs from Windows on x19 paired with lr, and on homing with nothing saved.
        if reg_i > 10 || (reg_i, cr) == (1, 1) || (words, homes) == (0, 1) {
            continue;
        }
        let saved = (words + 8 * homes).div_ceil(2);
        // The locals, in units of 16 bytes, lie on each side of each limit of the canonical form.
        let locals = [0, 1, 31, 33, 255, 256][entries.len() % 6].max(u32::from(cr >= 2));
        entries.push(1 | fields | (saved + locals) << 23);
    }
    entries
}

/// `run` calls one function for each entry, with these instructions.
fn assembly(entries: &[u32], functions: &[Vec<String>]) -> String {
    let mut text = String::from(
        ".globl run\n.seh_proc run\nrun: str x30, [sp, #-16]!\n.seh_save_reg_x x30, 16\n\
         .seh_endprologue\n",
    );
    (0..entries.len()).for_each(|index| writeln!(text, "bl f{index}").unwrap());
    text += ".seh_startepilogue\nldr x30, [sp], #16\n.seh_save_reg_x x30, 16\n.seh_endepilogue\n\
             ret\n.seh_endproc\n";
    for (index, (entry, code)) in entries.iter().zip(functions).enumerate() {
        let word = entry | (code.len() as u32) << 2;
        writeln!(text, ".text\n.globl f{index}\nf{index}: {}", code.join("\n")).unwrap();
        writeln!(text, ".section .pdata,\"dr\"\n.long f{index}@IMGREL, {word}").unwrap();
    }
    text
}

/// `prologue` comes last instruction first, which is the epilogue's order. The body changes every
/// integer register that is saved.
fn function(prologue: &[&str]) -> Vec<String> {
    let is_homing = |line: &str| ["x0,", "x2,", "x4,", "x6,"].iter().any(|x| line.contains(x));
    let saves = prologue.iter().filter(|line| line.starts_with("st") && !is_homing(line));
    let saved = saves.flat_map(|line| line.split([' ', ',']));
    let body = saved.filter(|word| word.starts_with('x') && *word != "x29" || *word == "lr");
    let undone = prologue.iter().filter(|line| !is_homing(line) && !line.starts_with("mov"));
    let epilogue = undone.map(|line| match line.split_once(", #-") {
        Some((start, size)) => format!("ld{}], #{}", &start[2..], size.trim_end_matches("]!")),
        None => line.replace("st", "ld").replace("sub", "add").replace("pacibsp", "autibsp"),
    });
    let code = prologue.iter().rev().map(|line| line.to_string());
    let code = code.chain(body.map(|register| format!("mov {register}, #77")));
    code.chain(epilogue).chain(["ret".into()]).collect()
}

#[test]
fn every_packed_prologue_and_epilogue_is_exact() {
    let (folder, entries) = (TempDir::new().unwrap(), entries());
    let build = |functions: &[Vec<String>]| {
        fs::write(folder.path().join("packed.s"), assembly(&entries, functions)).unwrap();
        for command in clang(Arch::Aarch64, Os::Windows, "packed.s", "") {
            run_in(folder.path(), &command);
        }
    };
    build(&vec![vec!["ret".into()]; entries.len()]);
    let listing = run_in(folder.path(), "llvm-readobj-19 --unwind out");
    let after_run = listing.splitn(3, "RuntimeFunction").last().unwrap();
    let prologues = after_run.split("FrameSize").skip(1).map(|entry| {
        let lines = entry.lines().map(str::trim).skip(2);
        function(&lines.take_while(|line| *line != "end").collect::<Vec<_>>())
    });
    let functions: Vec<_> = prologues.collect();
    assert_eq!(functions.len(), entries.len());
    build(&functions);
    let run = judge(folder.path(), Arch::Aarch64, Sampler::Signal);
    assert_eq!(run.findings.first(), None);
}
