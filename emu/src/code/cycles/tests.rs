use capstone::{Capstone, arch, prelude::*};
use unwind_core::Arch;

use super::*;

pub(super) fn costs(arch: Arch, code: &[u8]) -> Vec<(u64, Cost)> {
    let capstone = match arch {
        Arch::X86_64 => {
            Capstone::new().x86().mode(arch::x86::ArchMode::Mode64).detail(true).build()
        }
        Arch::Aarch64 => {
            Capstone::new().arm64().mode(arch::arm64::ArchMode::Arm).detail(true).build()
        }
    }
    .unwrap();
    let instructions = capstone.disasm_all(code, 0x1000).unwrap();
    assert_eq!(instructions.iter().map(|i| i.len()).sum::<usize>(), code.len());
    let cost = |i| Cost::of(i, &capstone.insn_detail(i).unwrap());
    instructions.iter().map(|i| (i.address(), cost(i))).collect()
}

fn run(pipeline: &mut Pipeline, costs: &[(u64, Cost)]) -> Vec<f64> {
    costs.iter().map(|(pc, cost)| pipeline.step(*pc, cost).as_f64()).collect()
}

fn x86_64(code: &[&[u8]]) -> Vec<f64> {
    run(&mut Pipeline::new(), &costs(Arch::X86_64, &code.concat()))
}

fn aarch64(words: &[u32]) -> Vec<f64> {
    let code: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    run(&mut Pipeline::new(), &costs(Arch::Aarch64, &code))
}

const NOP: &[u8] = &[0x90];
const DIV_RCX: &[u8] = &[0x48, 0xf7, 0xf1];
const IMUL_RAX_RAX: &[u8] = &[0x48, 0x0f, 0xaf, 0xc0];
const IMUL_EAX_EAX: &[u8] = &[0x0f, 0xaf, 0xc0];
const IMUL_RBX_RBX: &[u8] = &[0x48, 0x0f, 0xaf, 0xdb];
const XOR_EAX_EAX: &[u8] = &[0x31, 0xc0];
const POP_RBX: &[u8] = &[0x5b];

#[test]
fn simple_instructions_share_a_cycle_and_the_first_pays_for_the_branch() {
    assert_eq!(x86_64(&[NOP, NOP, NOP]), [2.0, 0.25, 0.25]);
}

#[test]
fn a_division_is_charged_its_own_latency() {
    assert_eq!(x86_64(&[NOP, DIV_RCX, NOP])[1..], [75.25, 0.25]);
}

#[test]
fn only_a_dependent_instruction_waits_whatever_the_width_of_the_register() {
    assert_eq!(x86_64(&[IMUL_RAX_RAX, IMUL_EAX_EAX])[1], 3.0);
    assert_eq!(x86_64(&[IMUL_RAX_RAX, IMUL_RBX_RBX])[1], 1.0);
    let (ldr_x0, add_w1_w0, add_w1_w2) = (0xf940_0020, 0x1100_0401, 0x1100_0441);
    assert_eq!(aarch64(&[ldr_x0, add_w1_w0])[1], 1.0);
    assert_eq!(aarch64(&[ldr_x0, add_w1_w2])[1], 1.0 / 3.0);
}

#[test]
fn a_load_does_not_wait_for_the_operand_that_it_is_added_to() {
    let (mov_rax_from_rdi, add_rax_from_rsi) = ([0x48, 0x8b, 0x07], [0x48, 0x03, 0x06]);
    assert_eq!(x86_64(&[&mov_rax_from_rdi, &add_rax_from_rsi]), [6.0, 1.5]);
}

#[test]
fn zeroing_a_register_breaks_its_chain() {
    assert_eq!(x86_64(&[DIV_RCX, XOR_EAX_EAX, IMUL_RAX_RAX])[2], 0.25);
}

#[test]
fn a_stack_pointer_moves_without_waiting_for_the_load() {
    assert_eq!(x86_64(&[POP_RBX, POP_RBX])[1], 1.0);
    let ldp_post_index = 0xa8c1_7bfd;
    assert_eq!(aarch64(&[ldp_post_index, ldp_post_index])[1], 1.0);
}

#[test]
fn a_comparison_writes_the_flags_and_not_its_operand() {
    let (ldr_x0, cmp_x2_x0, b_eq, mul_x2) = (0xf940_0020, 0xeb00_005f, 0x5400_0040, 0x9b02_7c42);
    assert_eq!(aarch64(&[ldr_x0, cmp_x2_x0, b_eq])[2], 1.0);
    assert_eq!(aarch64(&[ldr_x0, cmp_x2_x0, mul_x2])[2], 1.0 / 3.0);
}

#[test]
fn what_ran_before_a_taken_branch_does_not_change_what_runs_after() {
    let callee = costs(Arch::X86_64, &[IMUL_RAX_RAX, POP_RBX, NOP].concat());
    let mut pipeline = Pipeline::new();
    run(&mut pipeline, &costs(Arch::X86_64, &[DIV_RCX, POP_RBX, DIV_RCX].concat()));
    assert_eq!(run(&mut pipeline, &callee), run(&mut Pipeline::new(), &callee));
}
