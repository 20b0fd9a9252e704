//! The cycle models against `llvm-mca`, on basic blocks that each start with an empty pipeline.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    process::Command,
};

use capstone::{Capstone, Insn, InsnGroupType::*, arch, prelude::*};
use stepwind_emu::{
    Program,
    cycles::{Core, Cost, Cycles, Pipeline, modelled_cpu},
    load::Binary,
};
use stepwind_scenarios::suite::{Selection, Suite};
use unwind_core::Arch;

struct Block {
    code: Vec<u8>,
    instructions: usize,
    /// By the simple model and by the detailed one.
    cycles: [Cycles; 2],
}

/// The blocks of `programs`. Those that differ in their numbers alone count once, or a prologue
/// that is in every function would carry the result.
fn distinct_blocks(arch: Arch, programs: &[Program]) -> Vec<Block> {
    let capstone = match arch {
        Arch::X86_64 => {
            Capstone::new().x86().mode(arch::x86::ArchMode::Mode64).detail(true).build()
        }
        Arch::Aarch64 => {
            Capstone::new().arm64().mode(arch::arm64::ArchMode::Arm).detail(true).build()
        }
    }
    .unwrap();
    let transfers = |instruction: &Insn<'_>| {
        let groups = [CS_GRP_JUMP, CS_GRP_CALL, CS_GRP_RET];
        let detail = capstone.insn_detail(instruction).unwrap();
        detail.groups().iter().any(|group| groups.contains(&group.0.into()))
    };
    let mut blocks = BTreeMap::new();
    for (address, code) in programs.iter().flat_map(functions) {
        let instructions = capstone.disasm_all(code, address).unwrap();
        let targets: BTreeSet<u64> =
            instructions.iter().filter(|i| transfers(i)).filter_map(target).collect();
        for block in instructions.chunk_by(|a, b| !transfers(a) && !targets.contains(&b.address()))
        {
            let mut pipeline = Pipeline::new();
            let cost = |i| Cost::of(i, &capstone.insn_detail(i).unwrap());
            blocks.entry(shape(block)).or_insert_with(|| Block {
                code: block.iter().flat_map(|i| i.bytes()).copied().collect(),
                instructions: block.len(),
                cycles: [
                    block.iter().map(|i| pipeline.step(i.address(), &cost(i))).sum(),
                    detailed(block.iter().map(|i| (i.address(), cost(i)))),
                ],
            });
        }
    }
    // `llvm-mca` has no cost for aarch64's undefined instruction.
    blocks.retain(|shape, _| !shape.iter().any(|word| word == "udf"));
    blocks.into_values().collect()
}

/// `llvm-mca` takes no two accesses to be of one address, so here none are.
fn detailed(block: impl Iterator<Item = (u64, Cost)>) -> Cycles {
    // The last instruction's time is charged to the one after it.
    let (mut core, block) = (Core::new(), block.chain([(0, Cost::unknown(1))]));
    let step =
        |((pc, cost), number): (_, u64)| core.step(pc, number << 16, &cost, |_| number << 16);
    block.zip(1..).map(step).sum()
}

fn functions(program: &Program) -> impl Iterator<Item = (u64, &[u8])> {
    program.functions.iter().filter_map(|function| {
        let start = function.range.start;
        let segment = program.segments.iter().find(|segment| segment.range.contains(&start))?;
        let offset = |address| (address - segment.range.start) as usize;
        Some((start, segment.data.get(offset(start)..offset(function.range.end))?))
    })
}

fn target(branch: &Insn<'_>) -> Option<u64> {
    u64::from_str_radix(branch.op_str()?.rsplit_once("0x")?.1, 16).ok()
}

fn shape(block: &[Insn<'_>]) -> Vec<String> {
    let texts = block.iter().flat_map(|i| [i.mnemonic(), i.op_str()]).flatten();
    let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '['));
    words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit())).map(Into::into).collect()
}

fn llvm(tool: &str, arch: Arch, arguments: &[&str], input: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let mut command = Command::new(format!("{tool}-19"));
    command.args(arguments).arg(file.path());
    if arch == Arch::Aarch64 {
        command.arg("-mattr=+pauth");
    }
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {tool}-19: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn mca_cycles(arch: Arch, cpu: &str, blocks: &[Block]) -> Vec<f64> {
    let bytes = blocks.iter().flat_map(|block| &block.code);
    let bytes: String = bytes.map(|byte| format!("{byte:#x} ")).collect();
    let listing = llvm("llvm-mc", arch, &["--disassemble", &format!("-triple={arch}")], &bytes);
    let mut lines = listing.lines().filter(|line| !line.trim_start().starts_with(['.', '#', '/']));
    let mut regions = String::new();
    for block in blocks {
        let body: Vec<_> = lines.by_ref().take(block.instructions).collect();
        writeln!(regions, "# LLVM-MCA-BEGIN\n{}\n# LLVM-MCA-END", body.join("\n")).unwrap();
    }
    assert_eq!(lines.next(), None, "LLVM and Capstone disagree on the instructions");

    let (triple, cpu) = (format!("-mtriple={arch}"), format!("-mcpu={cpu}"));
    // By default a call takes 100 cycles, to stand for its callee. These are the latencies of the
    // instruction alone, which `-instruction-info` prints.
    let call = if arch == Arch::X86_64 { "-call-latency=3" } else { "-call-latency=1" };
    let arguments = [&triple, &cpu, "-iterations=1", call, "-all-views=0", "-summary-view"];
    let report = llvm("llvm-mca", arch, &arguments, &regions);
    let totals = report.lines().filter_map(|line| line.strip_prefix("Total Cycles:"));
    totals.map(|total| total.trim().parse().unwrap()).collect()
}

/// Spearman's coefficient, with tied values given the mean of their ranks.
fn rank_correlation(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    let centred_ranks = |values: &[f64]| -> Vec<f64> {
        let rank =
            |value: &f64| values.iter().map(|other| value.total_cmp(other) as i64).sum::<i64>();
        values.iter().map(|value| rank(value) as f64).collect()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (a, b) = (centred_ranks(a), centred_ranks(b));
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()
}

fn check(corpus: &str, arch: Arch, programs: &[Program]) {
    let blocks = distinct_blocks(arch, programs);
    // On x86-64 the detailed model answers to hardware, which `cargo bench --bench cycles` asks.
    let detailed = (arch == Arch::Aarch64).then_some(("detailed", "neoverse-v1"));
    for (index, (name, cpu)) in
        [("simple", modelled_cpu(arch))].into_iter().chain(detailed).enumerate()
    {
        let reference = mca_cycles(arch, cpu, &blocks);
        let against = |measure: &dyn Fn(&Block) -> f64| {
            rank_correlation(&blocks.iter().map(measure).collect::<Vec<_>>(), &reference)
        };
        let model = against(&|block| block.cycles[index].as_f64());
        let count = against(&|block| block.instructions as f64);
        println!(
            "{corpus}, {arch}: {} blocks, {name} {model:.3}, counting {count:.3}",
            blocks.len()
        );
        assert!(blocks.len() >= 50 && model >= 0.9 && model > count);
    }
}

#[test]
fn rank_correlation_averages_ties() {
    let rho = rank_correlation(&[1.0, 2.0, 2.0, 9.0], &[1.0, 3.0, 2.0, 4.0]);
    assert!((rho - 0.9_f64.sqrt()).abs() < 1e-12);
}

fn compile(arch: Arch, compiler: &str, level: &str) -> Program {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../emu/fixtures/src/workload.c");
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("workload");
    let line = format!("{compiler} {level} -ffreestanding -nostdlib -static -Wl,-e,run");
    let words: Vec<_> = line.split(' ').collect();
    let status =
        Command::new(words[0]).args(&words[1..]).args([source, "-o"]).arg(&output).status();
    assert!(status.is_ok_and(|status| status.success()), "`{line}` failed");
    Binary::open(output).unwrap().load(arch, Some("run"), &[]).unwrap()
}

#[test]
fn compiled_blocks_rank_as_llvm_mca_ranks_them() {
    for arch in Arch::ALL {
        let clang = format!("clang-19 --target={arch}-linux-gnu -fuse-ld=lld");
        let programs = [clang, format!("{arch}-linux-gnu-gcc")]
            .map(|compiler| ["-O0", "-Os", "-O2"].map(|level| compile(arch, &compiler, level)));
        check("compiled", arch, programs.as_flattened());
    }
}

#[test]
fn the_librarys_blocks_rank_as_llvm_mca_ranks_them() {
    let library = Suite::library(Selection::default()).unwrap();
    for arch in Arch::ALL {
        let cases = library.cases().iter().filter(|case| case.target().arch == arch);
        let programs: Vec<_> = cases.map(|case| case.compile().unwrap().program).collect();
        check("library", arch, &programs);
    }
}
