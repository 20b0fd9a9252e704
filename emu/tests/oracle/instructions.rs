//! Instructions that Unicorn computes wrongly. The toolchain tests hold them all to a processor.

use stepwind_emu::{Program, program::Segment};
use unwind_core::{Arch, Register};

use crate::{
    program::{CODE, DATA, on},
    watch::{assert_fails, each_stop},
};

/// A function of these bytes, whose argument is `pointer`. There are zeros at `DATA`.
fn x86_64(hex: &str, pointer: u64) -> Program {
    let byte = |at: usize| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
    let bytes: Vec<_> = (0..hex.len()).step_by(2).map(byte).collect();
    let mut program = on(Arch::X86_64, |b| _ = b.function("f").x86_64(&bytes).ret());
    program.arguments = vec![pointer];
    program.segments[1] = Segment::data(DATA, vec![0; 4096]);
    program
}

/// `rax` or `x0` at the last stop.
fn result(program: &Program) -> Option<u64> {
    let mut value = None;
    assert_eq!(each_stop(program, |stop| value = stop.registers().get(Register(0))), None);
    value
}

#[test]
fn x86_64_gives_the_values_of_a_processor() {
    let cases = [
        // pcmpeqd xmm0, xmm0; phaddd xmm0, xmm0; pextrd eax, xmm0, 3
        ("660f76c0660f3802c0660f3a16c003", 0xffff_fffe),
        // or rdx, -1; mov ecx, 64; bzhi rax, rdx, rcx
        ("4883caffb940000000c4e2f0f5c2", u64::MAX),
        // or edx, -1; mov ecx, 32; bzhi eax, edx, ecx
        ("83caffb920000000c4e270f5c2", 0xffff_ffff),
        // or rdx, -1; mov ch, 64; bextr rax, rdx, rcx
        ("4883caffb540c4e2f0f7c2", u64::MAX),
        // mov dl, 4; blsi ecx, edx; setc al
        ("b204c4e270f3da0f92c0", 1),
        // or rdx, -1; pdep eax, edx, edx
        ("4883caffc4e26bf5c2", 0xffff_ffff),
        // rorx eax, [rip - 10], 8
        ("c4e37bf005f6ffffff08", 0xc4f0_7be3),
        // bts rax, 32; cmpxchg edx, ecx
        ("480fbae8200fb1ca", 1 << 32),
        // bts rax, 32; lock cmpxchg [rdi], ecx
        ("480fbae820f00fb10f", 1 << 32),
        // mov [rdi + 14], 0x636261; movd xmm1, [rdi + 14]; mov ax, 3; mov dl, 16;
        // pcmpestri xmm1, [rdi], 12; mov eax, ecx
        ("c7470e61626300660f6e4f0e66b80300b210660f3a610f0c89c8", 14),
        // or rdx, -1; mov [rdi], rdx; mov [rdi + 8], rdx; movq xmm1, rdx;
        // pcmpistri xmm1, [rdi], 0x4c; mov eax, ecx
        ("4883caff4889174889570866480f6eca660f3a630f4c89c8", 15),
        // pcmpeqd xmm0, xmm0; vzeroall; movd eax, xmm0
        ("660f76c0c5fc77660f7ec0", 0),
        // stc; adcx eax, eax
        ("f9660f38f6c0", 1),
        // fnstcw [rdi]; mov eax, [rdi]
        ("d93f8b07", 0x37f),
        // divsd xmm0, xmm0; stmxcsr [rdi]; mov eax, [rdi]
        ("f20f5ec00fae1f8b07", 0x1f81),
    ];
    for (code, value) in cases {
        assert_eq!(result(&x86_64(code, DATA)), Some(value), "{code}");
    }
}

#[test]
fn an_atomic_maximum_has_a_sign() {
    // mov w1, -5; str w1, [x0]; mov w2, 3; ldsmax w2, w3, [x0]; ldr w0, [x0]
    let words = [0x1280_0081, 0xb900_0001, 0x5280_0062, 0xb822_4003, 0xb940_0000];
    let mut program = on(Arch::Aarch64, |b| _ = b.function("f").aarch64(&words).ret());
    program.arguments = vec![DATA];
    assert_eq!(result(&program), Some(3));
}

#[test]
fn what_is_not_corrected_is_refused_by_name() {
    assert_fails(&x86_64("c5f892ca", 0), &["(`kmovw k1, edx`) is an AVX"]);
    assert_fails(&x86_64("660f79c1", 0), &["(`extrq xmm0, xmm1`) is not an instruction"]);
    assert_fails(&x86_64("0fc7f0", 0), &["(`rdrand eax`) is not an instruction"]);
}

#[test]
fn a_corrected_instruction_has_only_the_guests_rights() {
    assert_fails(&x86_64("66f0f71f", 8), &["f+0 (`lock neg", "reads unmapped memory near 0x8"]);
    assert_fails(&x86_64("d937", 8), &["f+0 (`fnstenv", "writes to unmapped memory near 0x8"]);
    assert_fails(&x86_64("d937", CODE), &["f+0 (`fnstenv", "writes to read-only memory"]);
}

#[test]
fn a_corrected_instruction_is_one_stop() {
    // `fldpi` is carried out for Unicorn, and `fnstsw ax` is handed back to it.
    let mut offsets = Vec::new();
    assert_eq!(each_stop(&x86_64("d9ebdfe0", 0), |stop| offsets.push(stop.pc() - CODE)), None);
    assert_eq!(offsets, [0, 2, 4]);
}
