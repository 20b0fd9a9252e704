//! Instructions become the bytes that `llvm-mc` makes of them.

use std::collections::BTreeSet;

use capstone::{Capstone, arch, prelude::*};
use unwind_core::{Arch, Os};

use super::{
    llvm, samples,
    snippet::{assemble, hex},
};

/// The room that each instruction has in LLVM's output: the label's word, the code and a length.
const SLOT: usize = 32;

/// x86-64 operands that do not say how wide the memory is.
const UNSIZED: &str = "[rax];[rax], 1;[rax], cl;eax, [rax];xmm0, [rax]";

fn ours(arch: Arch, line: &str) -> Option<Vec<u8>> {
    Some(assemble(arch, Os::Linux, &format!("a: .long 0\n{line}")).ok()?.code.split_off(4))
}

/// LLVM's bytes for each line that it accepts, and does not leave to a linker.
fn theirs(arch: Arch, mut lines: Vec<&str>) -> Vec<(&str, Vec<u8>)> {
    let slot = |(number, line): (usize, &&str)| {
        let is_word = |c: char| c.is_alphanumeric() || c == '.';
        let line: String = (line.split_inclusive(|c| !is_word(c)))
            .map(|piece| match piece.trim_end_matches(|c| !is_word(c)) {
                "a" => format!("a{number}{}", &piece[1..]),
                _ => piece.into(),
            })
            .collect();
        let end = SLOT * (number + 1) - 1;
        format!("a{number}: .long 0; {line}\ne{number}: .org {end}; .byte e{number} - a{number}\n")
    };
    let object = loop {
        let source: String = lines.iter().enumerate().map(slot).collect();
        let errors = match llvm::assemble(arch, Os::Linux, &source) {
            Ok(object) => break object,
            Err(errors) => errors,
        };
        let number = |error: &str| error.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok();
        let refused: BTreeSet<usize> = errors.lines().filter_map(number).collect();
        let (count, mut numbers) = (lines.len(), (1..).step_by(2));
        lines.retain(|_| !refused.contains(&numbers.next().unwrap()));
        assert!(lines.len() < count, "{errors}");
    };
    let text = llvm::run("llvm-objcopy", &["-Obinary", "-j.text", "-", "-"], &object);
    let code = text.chunks(SLOT).map(|slot| slot[4..slot[SLOT - 1].into()].to_vec());
    let elf = goblin::elf::Elf::parse(&object).unwrap();
    let holes = elf.shdr_relocs.iter().flat_map(|section| section.1.iter());
    let unfinished: BTreeSet<_> = holes.map(|hole| hole.r_offset as usize / SLOT).collect();
    let slots = lines.into_iter().zip(code).enumerate();
    slots.filter(|slot| !unfinished.contains(&slot.0)).map(|slot| slot.1).collect()
}

#[test]
fn the_samples_assemble_to_the_same_bytes() {
    for arch in Arch::ALL {
        let lines = samples::instructions(arch);
        let accepted = theirs(arch, lines.clone());
        assert_eq!(Vec::from_iter(accepted.iter().map(|case| case.0)), lines);
        let differ = accepted.iter().filter_map(|(line, expected)| {
            let actual = ours(arch, line);
            (actual.as_ref() != Some(expected))
                .then(|| format!("{line}: {:?}, not {}", actual.as_deref().map(hex), hex(expected)))
        });
        assert_eq!(Vec::from_iter(differ), [""; 0]);
    }
}

pub fn decoder(arch: Arch) -> Capstone {
    let built = match arch {
        Arch::X86_64 => Capstone::new().x86().mode(arch::x86::ArchMode::Mode64).build(),
        Arch::Aarch64 => Capstone::new().arm64().mode(arch::arm64::ArchMode::Arm).build(),
    };
    built.unwrap()
}

/// Checks each line that both assemblers accept, of which there must be `at_least` so many.
fn mean_the_same(arch: Arch, lines: BTreeSet<String>, at_least: usize) {
    let decoder = decoder(arch);
    let decode = |code: &[u8]| {
        let all = decoder.disasm_all(code, 0).unwrap();
        let [only] = &all[..] else { return format!("not one instruction: {}", hex(code)) };
        let mut operands: Vec<_> = only.op_str().unwrap().split(", ").collect();
        if matches!(only.mnemonic(), Some("xchg" | "test")) {
            operands.sort_unstable();
        }
        format!("{} {}", only.mnemonic().unwrap(), operands.join(", "))
    };
    let accepted = lines.iter().map(String::as_str).filter(|line| ours(arch, line).is_some());
    let compared = theirs(arch, accepted.collect());
    assert!(compared.len() >= at_least, "only {} were compared", compared.len());
    let differ = compared.iter().filter_map(|(line, expected)| {
        let (actual, expected) = (decode(&ours(arch, line)?), decode(expected));
        (actual != expected).then(|| format!("{line}: `{actual}`, not `{expected}`"))
    });
    assert_eq!(Vec::from_iter(differ).join("\n"), "");
}

#[test]
fn every_one_character_edit_means_what_it_means_to_llvm() {
    for arch in Arch::ALL {
        let mut edits = BTreeSet::new();
        for line in samples::instructions(arch) {
            // The others would start a new statement, or a pool of literals.
            let characters = samples::CHARACTERS.chars().filter(|c| !":;\n=".contains(*c));
            for character in characters.map(Some).chain([None]) {
                for (position, replace) in (0..line.len()).flat_map(|p| [(p, false), (p, true)]) {
                    edits.insert(samples::edit(line, position, character, replace));
                }
            }
        }
        mean_the_same(arch, edits, 4000);
    }
}

#[test]
fn every_mnemonic_with_the_operands_of_any_other_means_what_it_means_to_llvm() {
    for arch in Arch::ALL {
        let decoder = decoder(arch);
        let mnemonics = (1..2000).filter_map(|id| decoder.insn_name(InsnId(id)));
        let samples = samples::instructions(arch);
        let operands = samples.iter().map(|line| line.split_once(' ').map_or("", |parts| parts.1));
        let operands: BTreeSet<_> = operands.chain(UNSIZED.split(';')).collect();
        let lines = mnemonics.flat_map(|name| operands.iter().map(move |o| format!("{name} {o}")));
        mean_the_same(arch, lines.collect(), 700);
    }
}

#[test]
fn the_true_width_of_a_vector_instructions_memory_is_never_taken_for_a_wrong_one() {
    let decoder = decoder(Arch::X86_64);
    let mut lines = Vec::new();
    for name in (1..2000).filter_map(|id| decoder.insn_name(InsnId(id))) {
        for width in ["byte", "word", "dword", "qword", "xmmword"] {
            let forms = ["xmm1, @", "@, xmm1", "xmm1, @, 1", "@, xmm1, 1"];
            let memory = format!("{width} ptr [rax]");
            lines.extend(forms.map(|form| format!("{name} {}", form.replace('@', &memory))));
        }
    }
    lines.retain(|line| !line.starts_with(['v', 'k']));
    let accepted = theirs(Arch::X86_64, lines.iter().map(String::as_str).collect());
    assert!(accepted.len() > 250, "{}", accepted.len());
    let misread = accepted.iter().filter_map(|(line, _)| {
        let error = assemble(Arch::X86_64, Os::Linux, line).err()?.to_string();
        error.contains(&format!("would become `{} ", line.split(' ').next()?)).then_some(error)
    });
    assert_eq!(Vec::from_iter(misread).join("\n"), "");
}
