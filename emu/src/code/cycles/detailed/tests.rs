use unwind_core::Arch;

use super::{super::tests::costs, *};

const LOAD_RAX: &[u8] = &[0x48, 0x8b, 0x07];
const CHASE: &[u8] = &[0x48, 0x8b, 0x3f];
const DIV_RCX: &[u8] = &[0x48, 0xf7, 0xf1];
const IMUL_RBX: &[u8] = &[0x48, 0x0f, 0xaf, 0xdb];
const NOP: &[u8] = &[0x90];
const CALL: &[u8] = &[0xe8, 0, 0, 0, 0];
const JNE: &[u8] = &[0x75, 1];
const JMP_BACK: &[u8] = &[0xeb, 0xfa];

/// The cycles of one round of a loop, once it has settled. In each round, `round` gives the value
/// of every register, and the index of an instruction to pass over.
fn settled(arch: Arch, code: &[u8], mut round: impl FnMut(u64) -> (u64, usize)) -> f64 {
    const ROUNDS: u64 = 4000;
    let (mut core, costs, mut total) = (Core::new(), costs(arch, code), Cycles::ZERO);
    for number in 0..2 * ROUNDS {
        let (value, skipped) = round(number);
        for (_, (pc, cost)) in costs.iter().enumerate().filter(|(index, _)| *index != skipped) {
            let cycles = core.step(*pc, 0x8000, cost, |_| value);
            assert!(cycles > Cycles::ZERO);
            total += if number < ROUNDS { Cycles::ZERO } else { cycles };
        }
    }
    (total.as_f64() / ROUNDS as f64).round()
}

fn x86_64(code: &[&[u8]]) -> f64 {
    at_addresses(code, |_| 0x4000)
}

fn at_addresses(code: &[&[u8]], mut address: impl FnMut(u64) -> u64) -> f64 {
    settled(Arch::X86_64, &code.concat(), |round| (address(round), usize::MAX))
}

fn noise(round: u64) -> u64 {
    (0..3).fold(round, |x, _| (x ^ x >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)) >> 40
}

#[test]
fn a_stall_is_charged_to_the_instruction_after_it() {
    let (mut core, costs) = (Core::new(), costs(Arch::X86_64, &[NOP, DIV_RCX, NOP].concat()));
    let cycles = costs.iter().map(|(pc, cost)| core.step(*pc, 0, cost, |_| 0).whole());
    assert_eq!(cycles.skip(1).collect::<Vec<_>>(), [0, 12]);
}

#[test]
fn work_overlaps_across_calls_and_branches() {
    assert_eq!(x86_64(&[DIV_RCX]), 12.0);
    assert_eq!(x86_64(&[DIV_RCX, CALL, IMUL_RBX, IMUL_RBX, IMUL_RBX]), 12.0);
}

#[test]
fn it_overlaps_only_as_far_as_the_window_reaches() {
    let with_padding = |count| x86_64(&[&DIV_RCX.repeat(5), &NOP.repeat(count)]);
    assert_eq!(with_padding(100), 60.0);
    assert!(with_padding(200) > 70.0);
}

#[test]
fn a_load_waits_for_a_store_to_its_own_address_alone() {
    let (store, store_beside) = ([0x48, 0x89, 0x07], [0x48, 0x89, 0x47, 0x08]);
    let imul_rax = [0x48, 0x0f, 0xaf, 0xc0].repeat(3);
    assert_eq!(x86_64(&[LOAD_RAX, &imul_rax, &store]), 9.0);
    assert_eq!(x86_64(&[LOAD_RAX, &imul_rax, &store_beside]), 3.0);
}

#[test]
fn a_store_that_covers_part_of_a_load_blocks_it() {
    let (store_byte, store_word) = ([0x88, 0x0f], [0x48, 0x89, 0x0f]);
    assert_eq!(x86_64(&[&store_word, LOAD_RAX]), 1.0);
    assert!(x86_64(&[&store_byte, LOAD_RAX]) > 17.0);
}

#[test]
fn a_chain_of_loads_takes_as_long_as_the_level_that_holds_its_lines() {
    let among = |lines: u64| at_addresses(&[CHASE], |round| 0x10_0000 + 64 * (round * 37 % lines));
    assert_eq!([among(100), among(1000)], [4.0, 20.0]);
    assert!(among(6000) >= 35.0);
    assert_eq!(at_addresses(&[CHASE], |round| 0x10_0000 + 64 * (round % 1000)), 8.0);
}

#[test]
fn a_pattern_is_predicted_and_noise_is_not() {
    let code = [JNE, NOP, NOP, JMP_BACK].concat();
    let branch = |is_taken: fn(u64) -> bool| {
        settled(Arch::X86_64, &code, |round| (0, if is_taken(round) { 1 } else { usize::MAX }))
    };
    assert_eq!(branch(|round| round % 7 < 3), 3.0);
    assert!(branch(|round| noise(round).is_multiple_of(2)) >= 8.0);
}

#[test]
fn aarch64_has_the_same_dependencies_through_memory() {
    let (ldr_x0, sdiv_x0) = (0xf940_0020_u32, 0x9ac2_0c00);
    let through = |store: u32| {
        let code =
            [ldr_x0, sdiv_x0, 0x9b00_7c00, 0x9b00_7c00, store].map(u32::to_le_bytes).concat();
        settled(Arch::Aarch64, &code, |_| (0x4000, usize::MAX))
    };
    assert_eq!([through(0xf900_0020), through(0xf900_0420)], [24.0, 20.0]);
}

#[test]
fn a_short_run_starts_warm() {
    let code = costs(Arch::X86_64, &[LOAD_RAX, JNE, NOP, NOP].concat());
    let (mut core, run) = (Core::new(), [&code[0], &code[1], &code[3], &code[3]]);
    let total: Cycles = run.iter().map(|(pc, cost)| core.step(*pc, 0, cost, |_| 0x4000)).sum();
    assert!(total.whole() <= 10, "{total}");
}
