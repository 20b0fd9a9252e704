//! SFrame as four releases of GNU binutils write it.

use stepwind_emu::{Options, Program, Run, Sampler, load::Binary, report::TableDiagnosis};
use unwind_core::{Arch, native::Sframe};

use crate::fixture::{bytes, load};
use crate::judge::{natively, sites, with};

/// The files' suffixes, with the version and whether a function's address is pc-relative.
const VERSIONS: [(&str, u8, bool); 4] =
    [("v1", 1, false), ("v2", 2, false), ("v2-pcrel", 2, true), ("v3", 3, true)];

fn programs(name: &str, arch: Arch, entry: &str) -> [Program; 4] {
    VERSIONS.map(|(suffix, version, is_pc_relative)| {
        let file = format!("sframe/{name}.{suffix}.{arch}.elf");
        let program = load(&file, Some(entry), &[1]).unwrap().remove(0);
        let header = &program.process.modules[0].section("sframe").unwrap().data;
        assert_eq!((header[2], header[3] & 4 != 0), (version, is_pc_relative), "{file}");
        program
    })
}

fn judged(program: &Program) -> Run {
    let mut options = Options::default();
    (options.registers, options.samplers) = (true, vec![Sampler::Suspend]);
    with(Sframe::default(), program, &options)
}

/// Gives the number of stops.
#[track_caller]
fn assert_exact_with_no_dwarf(program: &Program) -> u64 {
    assert!(program.process.modules[0].section("eh_frame").is_none());
    let run = judged(program);
    assert_eq!(sites(&run), [""; 0], "{}", program.name);
    run.stops
}

#[test]
fn the_benchmarks_workload_is_exact_with_eh_frame_removed() {
    for arch in Arch::ALL {
        for program in programs("workload", arch, "run") {
            assert!(assert_exact_with_no_dwarf(&program) > 3000);
        }
    }
}

#[test]
fn every_width_of_a_rows_start_and_of_its_words_is_read() {
    for arch in Arch::ALL {
        for program in programs("widths", arch, "one_byte") {
            assert_eq!(
                assert_exact_with_no_dwarf(&program),
                [16, 22][usize::from(arch == Arch::Aarch64)]
            );
        }
    }
}

#[test]
fn the_rows_of_a_plt_repeat_for_each_entry() {
    for program in programs("plt", Arch::X86_64, "top") {
        // Six in `top` itself. A call that binds takes seven, and a bound one three.
        assert_eq!(assert_exact_with_no_dwarf(&program), 6 + 3 * (7 + 3));
    }
}

#[test]
fn return_addresses_that_are_signed_with_the_b_key_are_stripped() {
    for program in programs("workload-signed", Arch::Aarch64, "run") {
        assert!(program.signs_pointers);
        assert_eq!(sites(&judged(&program)), [""; 0]);
    }
}

#[test]
fn with_no_section_headers_the_table_is_found_by_its_segment() {
    let mut file = bytes("sframe/plt.v3.x86_64.elf");
    // Their offset, and then their number and the index of their names.
    file[0x28..0x30].fill(0);
    file[0x3c..0x40].fill(0);
    let program = Binary::new("bare", file).unwrap().load(Arch::X86_64, Some("top"), &[]).unwrap();
    assert_exact_with_no_dwarf(&program);
}

/// From binutils 2.40, `other_base` has an entry that misleads, and up to 2.45 so has `popped_return`.
#[test]
fn a_frame_that_the_format_cannot_describe_is_not_called_wrong() {
    let all = ["computed", "other_base", "popped_return", "realigned"];
    let beyond: [&[&str]; 4] = [&all, &all, &all, &["computed"]];
    for (program, beyond) in programs("unusual", Arch::X86_64, "top").iter().zip(beyond) {
        assert_eq!(sites(&natively(program, Sampler::Suspend)), [""; 0]);
        let run = judged(program);
        let blames = run.findings.iter().map(|finding| finding.blame.as_ref().unwrap());
        let mut blamed = Vec::new();
        for blame in blames {
            assert!(matches!(blame.table, Some(TableDiagnosis::BeyondFormat { .. })), "{blame:?}");
            blamed.push(blame.frame.base());
        }
        blamed.sort_unstable();
        blamed.dedup();
        assert_eq!(blamed, beyond, "{}", program.name);
    }
}

#[test]
fn a_wrong_row_is_blamed_although_the_dwarf_table_is_right() {
    let mut file = bytes("sframe/unusual.v3.x86_64.elf");
    // After `top` has pushed rbp, the CFA is sp+16 and rbp is at CFA-16.
    let row = file.windows(4).position(|row| row == [1, 0x05, 16, 0xf0]).unwrap();
    file[row + 2] = 24;
    let program =
        Binary::new("spoilt", file).unwrap().load(Arch::X86_64, Some("top"), &[]).unwrap();
    let run = judged(&program);
    let in_top: Vec<_> = run.findings.iter().filter(|finding| finding.function == "top").collect();
    let [finding] = in_top[..] else { panic!("{in_top:?}") };
    let table = &finding.blame.as_ref().unwrap().table;
    assert_eq!((finding.offset, table), (1, &Some(TableDiagnosis::WrongCfa { cfa: Some(24) })));
}
