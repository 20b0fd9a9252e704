//! Files that are truncated, foreign, huge or corrupt get an error, never a panic or a hang.

use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};
use stepwind_emu::load::{Binary, LoadError};

use crate::fixture;

const FILES: &[(&str, &str)] = &[
    ("workload.x86_64.elf", "run"),
    ("workload-stripped.x86_64.so", "run"),
    ("hosted-stripped.aarch64.elf", "main"),
    ("linking.aarch64.so", "pointers"),
    ("linking-packed.x86_64.so", "pointers"),
    ("workload.aarch64.dll", "run"),
    ("linking.x86_64.dll", "pointers"),
    ("linking.dylib", "pointers"),
    ("linking-chained.dylib", "pointers"),
    ("implicit.x86_64.dll", "copies"),
    ("implicit.dylib", "copies"),
];

fn load(bytes: Vec<u8>, entry: &str) -> Result<(), LoadError> {
    let binary = Binary::new("damaged", bytes)?;
    for &arch in binary.architectures() {
        let program = binary.load(arch, Some(entry), &[])?;
        let mut segments: Vec<_> = program.segments.iter().map(|s| &s.range).collect();
        segments.sort_by_key(|range| range.start);
        let functions = program.functions.iter().map(|function| &function.range).collect();
        for ranges in [segments, functions] {
            assert!(ranges.iter().all(|range| range.start < range.end));
            assert!(ranges.windows(2).all(|pair| pair[0].end <= pair[1].start));
        }
    }
    Ok(())
}

fn error_after(file: &str, offset: usize, patch: &[u8]) -> String {
    let mut bytes = fixture::bytes(file);
    bytes[offset..][..patch.len()].copy_from_slice(patch);
    load(bytes, "run").unwrap_err().to_string()
}

#[test]
fn a_truncated_file_says_so() {
    for &(file, entry) in FILES {
        let bytes = fixture::bytes(file);
        for length in [4, 20, 100, bytes.len() / 2] {
            let error = load(bytes[..length].into(), entry).unwrap_err().to_string();
            assert!(error.starts_with("the file is damaged or truncated"), "{file}: {error}");
        }
    }
}

#[test]
fn a_file_of_another_kind_is_named() {
    const ELF: &str = "workload.x86_64.elf";
    assert_eq!(error_after(ELF, 0, b"#!"), "not an ELF, PE or Mach-O file");
    assert_eq!(error_after(ELF, 16, &[1]), "cannot load an object file: link it first");
    assert!(error_after(ELF, 18, &[243]).starts_with("the file is for RISCV:"));
    assert!(error_after(ELF, 4, &[1]).starts_with("the file is for 32-bit"));
    assert!(
        error_after("workload.x86_64.dll", 0x7c, &[0x4c, 1]).starts_with("the file is for X86:")
    );
}

#[test]
fn a_huge_segment_or_file_is_refused_before_it_is_read() {
    const SECOND_SEGMENT_SIZE: usize = 64 + 56 + 40;
    let error =
        error_after("workload.x86_64.elf", SECOND_SEGMENT_SIZE, &(3_u64 << 30).to_le_bytes());
    assert_eq!(error, "the loaded image takes 3072 MiB, and the limit is 256 MiB");

    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(3 << 30).unwrap();
    let error = Binary::open(sparse.path()).unwrap_err().to_string();
    assert_eq!(error, "the file takes 3072 MiB, and the limit is 512 MiB");
}

fn patch() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![vec(any::<u8>(), 1..4), vec(Just(0xff), 1..9), vec(Just(0), 1..9)]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_corrupt_file_is_an_error_or_a_well_formed_program(
        edits in vec((any::<Index>(), 0..8_usize, patch()), 1..4),
    ) {
        for &(file, entry) in FILES {
            let mut bytes = fixture::bytes(file);
            // Much of a file is padding, so each edit lands just after a byte that is not zero.
            let used: Vec<_> = (0..bytes.len()).filter(|&offset| bytes[offset] != 0).collect();
            for (near, distance, patch) in &edits {
                let target = bytes.iter_mut().skip(near.get(&used) + distance);
                target.zip(patch).for_each(|(byte, &new)| *byte = new);
            }
            if let Err(error) = load(bytes, entry) {
                prop_assert!(!error.to_string().is_empty());
            }
        }
    }
}
