//! LLVM's tools read in our tables what they read in those that `llvm-mc` makes of the same text.

use unwind_core::{Arch, Module, Os};

use super::{
    llvm,
    samples::{self, Function},
    snippet::{assemble, hex},
};

fn module(arch: Arch, os: Os, source: &str) -> Module {
    assemble(arch, os, source).unwrap_or_else(|error| panic!("{source}\n{error}")).module.unwrap()
}

/// A file of the system's format around the module's sections.
pub fn file(arch: Arch, os: Os, module: &Module) -> Vec<u8> {
    let pick = |x86_64, aarch64| if arch == Arch::X86_64 { x86_64 } else { aarch64 };
    let sections = module.sections.iter().filter(|section| !section.data.is_empty());
    let sections = sections.map(|s| (&s.name, s.address, s.data.len(), hex(&s.data)));
    let description = match os {
        Os::Macos => {
            let data = &module.section("unwind_info").unwrap().data;
            let source = format!(".section __TEXT,__unwind_info\n.byte {data:?}");
            return llvm::assemble(arch, os, &source.replace(['[', ']'], "")).unwrap();
        }
        Os::Windows => {
            // `llvm-readobj` looks for a record in the section that ends at its address, if any.
            let sections = sections.skip(1).map(|(name, address, size, data)| {
                let address = address - module.base;
                format!(
                    "- {{ Name: {name}, Characteristics: [], VirtualAddress: {address}, \
                     VirtualSize: {size}, SectionData: '{data}' }}\n"
                )
            });
            format!(
                "--- !COFF\nOptionalHeader: {{ ImageBase: 65536, SectionAlignment: 16, FileAlignment: 4 }}\n\
                 header: {{ Machine: IMAGE_FILE_MACHINE_{} }}\nsymbols: []\nsections:\n{}",
                pick("AMD64", "ARM64"),
                String::from_iter(sections),
            )
        }
        _ => {
            let sections = sections.map(|(name, address, _, data)| {
                format!(
                    "- {{ Name: {name}, Type: SHT_PROGBITS, Flags: [SHF_ALLOC], \
                     Address: {address}, Content: '{data}' }}\n"
                )
            });
            format!(
                "--- !ELF\nFileHeader: {{ Class: ELFCLASS64, Data: ELFDATA2LSB, Type: ET_EXEC, Machine: EM_{} }}\n\
                 ProgramHeaders:\n- {{ Type: PT_GNU_EH_FRAME, VAddr: {}, FirstSec: .eh_frame_hdr, LastSec: .eh_frame_hdr }}\n\
                 Sections:\n{}",
                pick("X86_64", "AARCH64"),
                module.section("eh_frame_hdr").unwrap().address,
                String::from_iter(sections),
            )
        }
    };
    llvm::run("yaml2obj", &[], description.as_bytes())
}

/// Each sample for `os`, as our file and as LLVM's.
fn both_ways(os: Os) -> impl Iterator<Item = (&'static str, Vec<u8>, Vec<u8>)> {
    let functions = samples::functions().into_iter().filter(move |function| function.os == os);
    functions.map(|Function { arch, os, source }| {
        let (start, end) = match os {
            Os::Windows => (".seh_proc f", ".seh_endproc"),
            _ => (".cfi_startproc", ".cfi_endproc"),
        };
        // On Apple's arm64, `;` starts a comment.
        let whole = format!("f:\n{start}\n{}\n{end}\n", source.replace(';', "\n"));
        let theirs = llvm::assemble(arch, os, &whole).unwrap_or_else(|errors| panic!("{errors}"));
        (source, file(arch, os, &module(arch, os, source)), theirs)
    })
}

pub fn number(text: &str) -> u64 {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap()
}

/// The CIE's flags, and each row at its offset in the function.
fn rows(file: &[u8]) -> Vec<String> {
    let lines = llvm::read("llvm-dwarfdump", "--eh-frame", file);
    let range = lines.iter().find_map(|line| line.split_once("pc=")?.1.split_once("...")).unwrap();
    let (start, end) = (number(range.0), number(range.1));
    let rows = lines.iter().filter_map(|line| match line.split_once(':')? {
        ("Augmentation" | "Return address column", _) => Some(line.clone()),
        (at, row) if at.starts_with("0x") => Some(format!("{}:{row}", number(at) - start)),
        _ => None,
    });
    rows.chain([format!("{} bytes", end - start)]).collect()
}

#[test]
fn eh_frame_has_the_same_rows() {
    for (source, ours, theirs) in both_ways(Os::Linux) {
        assert!(rows(&theirs).len() >= 5);
        assert_eq!(rows(&ours), rows(&theirs), "{source}");
    }
}

#[test]
fn eh_frame_holds_rules_that_llvm_mc_cannot_write() {
    let source = "nop; .cfi_def_cfa x28, -16; .cfi_val_offset sp, 8; nop; .cfi_def_cfa_offset -32
        .cfi_expression x19, breg x29 8, deref; nop";
    let (arch, os) = (Arch::Aarch64, Os::Linux);
    assert_eq!(
        rows(&file(arch, os, &module(arch, os, source)))[2..],
        [
            "0: CFA=WSP",
            "4: CFA=W28-16: WSP=CFA+8",
            "8: CFA=W28-32: W19=[DW_OP_breg29 W29+8, DW_OP_deref], WSP=CFA+8",
            "12 bytes"
        ],
    );
}

pub fn values<'a>(lines: &'a [String], key: &'a str) -> impl Iterator<Item = u64> {
    let value =
        move |line: &'a String| line.split_once(key)?.1.split([',', ' ']).find(|w| !w.is_empty());
    lines.iter().filter_map(value).map(number)
}

#[test]
fn eh_frame_hdr_points_at_each_entry() {
    let source = ".rept 3; .cfi_startproc; nop; nop; .cfi_endproc; nop; .endr";
    let module = module(Arch::X86_64, Os::Linux, source);
    let lines = llvm::read("llvm-readobj", "--unwind", &file(Arch::X86_64, Os::Linux, &module));
    let frames = module.section("eh_frame").unwrap().address;
    assert!(values(&lines, "eh_frame_ptr:").eq([frames]));
    // The index lists them, and then the section does.
    assert!(values(&lines, "initial_location:").eq([0, 3, 6, 0, 3, 6].map(|at| module.base + at)));
    let entries = lines.iter().filter_map(|line| line.strip_prefix('[')?.split_once("] FDE"));
    assert!(values(&lines, "address:").eq(entries.map(|entry| number(entry.0))), "{lines:#?}");
}

#[test]
fn compact_encodings_are_the_same() {
    for (source, ours, theirs) in both_ways(Os::Macos) {
        let [ours, theirs] =
            [ours, theirs].map(|f| llvm::read("llvm-objdump", "--unwind-info", &f));
        let expected: Vec<_> = values(&theirs, "compact encoding:").collect();
        assert_eq!(expected.len(), 1);
        assert_eq!(Vec::from_iter(values(&ours, ", encoding[0]=")), expected, "{source}");
    }
}

#[test]
fn unwind_info_spreads_many_entries_over_pages() {
    let source = ".rept 200; .cfi_startproc; nop; .cfi_endproc; nop; .endr";
    let (arch, os) = (Arch::X86_64, Os::Macos);
    let lines =
        llvm::read("llvm-objdump", "--unwind-info", &file(arch, os, &module(arch, os, source)));
    let entries: Vec<_> =
        lines.iter().filter(|line| line.contains(", encoding[")).cloned().collect();
    assert!(values(&entries, "function offset=").eq(4096..4496));
    assert!(values(&entries, "]=").eq([0x0201_0000, 0].repeat(200)));
    assert!(values(&lines, "base function offset=").eq([4096, 4096 + 255]));
}

/// What `llvm-readobj` reads, apart from addresses.
pub fn records(file: &[u8]) -> Vec<String> {
    let lines = llvm::read("llvm-readobj", "--unwind", file).into_iter();
    let is_address = |line: &String| {
        ["Address: ", "Function: ", "ExceptionRecord: "].iter().any(|key| line.contains(key))
    };
    lines
        .skip_while(|line| !line.starts_with("UnwindInformation"))
        .filter(|l| !is_address(l))
        .collect()
}

#[test]
fn windows_records_are_the_same() {
    for (source, ours, theirs) in both_ways(Os::Windows) {
        assert!(records(&theirs).len() > 10);
        assert_eq!(records(&ours), records(&theirs), "{source}");
    }
}

#[test]
fn windows_records_that_llvm_mc_writes_differently_read_as_intended() {
    let read = |arch, source| {
        records(&file(arch, Os::Windows, &module(arch, Os::Windows, source))).join("|")
    };
    let chained = read(
        Arch::X86_64,
        "push rbx; .seh_pushreg rbx; .seh_startchained; push rsi; .seh_pushreg rsi; ret",
    );
    assert!(chained.contains("ChainInfo (0x4)"), "{chained}");
    assert!(chained.contains("0x01: PUSH_NONVOL reg=RSI|]|Chained {"), "{chained}");
    let homed = read(
        Arch::Aarch64,
        "stp x19, x20, [sp, #-80]!; .seh_save_regp_x x19, 80; .rept 4; nop; .seh_nop; .endr
         .seh_startepilogue; ldp x19, x20, [sp], #80; .seh_save_regp_x x19, 80; .seh_endepilogue; ret",
    );
    assert!(homed.contains("RegI: 2|HomedParameters: Yes|CR: 0|FrameSize: 80"), "{homed}");
}
