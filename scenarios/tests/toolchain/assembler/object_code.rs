//! A function in another assembler's object file, to compare with the same function of ours.
//!
//! Assemblers pad with different no-ops and may choose a longer jump, so a place is known by how
//! many other instructions come before it.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use goblin::{Object, mach::Mach};
use stepwind_emu::Program;
use unwind_core::{Arch, Module, Os};

use super::{encodings::decoder, llvm, tables};

pub struct Code {
    arch: Arch,
    os: Os,
    object: Vec<u8>,
    /// Each section of code, and the offsets in it that wait for a linker.
    sections: Vec<(Vec<u8>, BTreeSet<u64>)>,
}

struct Instruction {
    offset: u64,
    length: u64,
    text: String,
}

impl Code {
    pub fn of_object(arch: Arch, os: Os, object: &[u8]) -> Self {
        let bytes = |start: u64, size: u64| object[start as usize..][..size as usize].to_vec();
        let mut sections: Vec<(_, BTreeSet<_>)> = match Object::parse(object).unwrap() {
            Object::Elf(elf) => {
                let headers = &elf.section_headers;
                let code = headers.iter().zip(0..).filter(|(header, _)| header.is_executable());
                let read = |(header, index): (&goblin::elf::SectionHeader, u32)| {
                    let own = elf.shdr_relocs.iter().filter(|r| headers[r.0].sh_info == index);
                    let holes = own.flat_map(|r| r.1.iter().map(|relocation| relocation.r_offset));
                    (bytes(header.sh_offset, header.sh_size), holes.collect())
                };
                code.map(read).collect()
            }
            Object::Mach(Mach::Binary(file)) => {
                let (section, data) = file.segments[0].sections().unwrap().remove(0);
                let holes = section.iter_relocations(object, Default::default());
                vec![(data.into(), holes.map(|hole| hole.unwrap().r_address as u64).collect())]
            }
            Object::COFF(file) => {
                let section = &file.sections[0];
                let holes = section.relocations(object).unwrap().map(|r| r.virtual_address.into());
                let data =
                    bytes(section.pointer_to_raw_data.into(), section.size_of_raw_data.into());
                vec![(data, holes.collect())]
            }
            _ => panic!("this is not an object file"),
        };
        sections.retain(|section| !section.0.is_empty());
        Self { arch, os, object: object.into(), sections }
    }

    pub fn compare(&self, program: &Program, function: &str) -> Result<(), String> {
        let range = &program.functions.iter().find(|f| f.name == function).unwrap().range;
        let module =
            program.process.modules.iter().find(|m| m.range.contains(&range.start)).unwrap();
        let code = &module.bytes_from(range.start).unwrap()[..(range.end - range.start) as usize];
        let ours = decode(self.arch, code, 0);
        // Sections follow each other, as ours do.
        let (mut theirs, mut holes, mut starts) = (Vec::new(), BTreeSet::new(), vec![0]);
        for (bytes, own) in &self.sections {
            let start = *starts.last().unwrap();
            theirs.extend(decode(self.arch, bytes, start));
            holes.extend(own.iter().map(|hole| start + hole));
            starts.push(start + bytes.len() as u64);
        }
        for (our, their) in ours.iter().zip(&theirs) {
            let has_hole = holes.range(their.offset..their.offset + their.length).next().is_some();
            if meaning(our, &ours, has_hole) != meaning(their, &theirs, has_hole) {
                return Err(format!(
                    "at {:#x}: `{}`, not `{}`",
                    their.offset, our.text, their.text
                ));
            }
        }
        if ours.len() != theirs.len() || ours.len() < 10 {
            return Err(format!("{} instructions, not {}", ours.len(), theirs.len()));
        }
        let (our_tables, their_tables) = match self.os {
            Os::Linux => (
                rows(
                    &tables::file(self.arch, self.os, module),
                    &ours,
                    |_| range.start,
                    range.clone(),
                ),
                rows(&self.object, &theirs, |fde| starts[fde].wrapping_neg(), 0..u64::MAX),
            ),
            _ => self.system_tables(module, range.start),
        };
        if our_tables != their_tables || our_tables.is_empty() {
            return Err(format!("the tables say {our_tables:#?}, not {their_tables:#?}"));
        }
        Ok(())
    }

    /// Our entry and theirs, in Apple's or Windows' table.
    fn system_tables(&self, module: &Module, start: u64) -> (Vec<String>, Vec<String>) {
        let ours = tables::file(self.arch, self.os, module);
        if self.os == Os::Windows {
            // The scenario's other functions have no entry.
            let (ours, mut theirs) = (tables::records(&ours), tables::records(&self.object));
            // LLVM has a shorter code for a pair that follows the last, and we write what was asked for.
            for (our, their) in ours.iter().zip(&mut theirs) {
                if their.ends_with("; save next") && our.contains("; stp ") {
                    their.clone_from(our);
                }
            }
            return (ours, theirs);
        }
        let [ours, theirs] =
            [&ours, &self.object].map(|f| llvm::read("llvm-objdump", "--unwind-info", f));
        let offset = format!("]: function offset={:#010x}, encoding[", start - module.base);
        let ours: Vec<_> = ours.into_iter().filter(|line| line.contains(&offset)).collect();
        let show = |encoding: u64| format!("{encoding:#x}");
        let theirs = tables::values(&theirs, "compact encoding:").map(show).collect();
        (tables::values(&ours, "]=").map(show).collect(), theirs)
    }
}

/// The instructions that are not padding.
fn decode(arch: Arch, code: &[u8], start: u64) -> Vec<Instruction> {
    let mut decoder = decoder(arch);
    decoder.set_skipdata(true).unwrap();
    let all = decoder.disasm_all(code, start).unwrap();
    let instruction = |i: &capstone::Insn<'_>| Instruction {
        offset: i.address(),
        length: i.len() as u64,
        text: format!("{} {}", i.mnemonic().unwrap(), i.op_str().unwrap()),
    };
    all.iter().filter(|i| i.mnemonic() != Some("nop")).map(instruction).collect()
}

fn position(all: &[Instruction], offset: u64) -> usize {
    all.partition_point(|instruction| instruction.offset < offset)
}

/// The text, with a branch's target as a position, and without the number that fills a hole.
fn meaning(instruction: &Instruction, all: &[Instruction], has_hole: bool) -> String {
    let text = instruction.text.as_str();
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let words: Vec<_> =
        text.split(|c: char| !c.is_alphanumeric() && c != '.').filter(|w| !w.is_empty()).collect();
    let is_branch = ["j", "b.", "cb", "tbz", "tbnz"].iter().any(|start| text.starts_with(start));
    match words[..] {
        // The GNU assembler writes `uxtw` as a move.
        ["ubfx", to, from, "0", "0x20"] => format!("mov w{}, w{}", &to[1..], &from[1..]),
        _ if has_hole => {
            words.into_iter().filter(|word| !is_number(word)).collect::<Vec<_>>().join(" ")
        }
        [ref rest @ .., target]
            if (is_branch
                || ["b", "adr"].contains(&rest[..].first().copied().unwrap_or_default()))
                && is_number(target)
                && !text.contains('[') =>
        {
            format!("{} to {}", rest.join(" "), position(all, tables::number(target)))
        }
        _ => text.into(),
    }
}

/// The rows of the entries that start in `range`, each at its position. `origin` gives the address
/// that the function would start at, by the addresses of each entry.
fn rows(
    file: &[u8],
    all: &[Instruction],
    origin: impl Fn(usize) -> u64,
    range: Range<u64>,
) -> Vec<String> {
    let lines = llvm::read("llvm-dwarfdump", "--eh-frame", file);
    let lines = lines.iter().skip_while(|line| !line.starts_with(".eh_frame"));
    let (mut rows, mut entries, mut start) = (BTreeMap::new(), 0, None);
    for line in lines {
        if let Some((first, _)) = line.split_once("pc=").and_then(|pc| pc.1.split_once("...")) {
            start = range.contains(&tables::number(first)).then(|| origin(entries));
            entries += usize::from(start.is_some());
        } else if let (Some(start), Some((at, row))) = (start, line.split_once(": CFA=")) {
            rows.insert(position(all, tables::number(at).wrapping_sub(start)), row.to_owned());
        }
    }
    let mut rows: Vec<_> = rows.into_iter().filter(|row| row.0 < all.len()).collect();
    rows.dedup_by(|later, earlier| later.1 == earlier.1);
    rows.into_iter().map(|(position, row)| format!("{position}: {row}")).collect()
}
