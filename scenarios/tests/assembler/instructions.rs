//! Each way in which Keystone is known to go wrong.

use unwind_core::{
    Arch::{self, Aarch64, X86_64},
    Os,
};

use crate::snippet::{assemble, hex};

/// x86-64 code is given as bytes, and aarch64 code as words.
#[track_caller]
pub fn encodes(arch: Arch, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let unit = assemble(arch, Os::Linux, source);
        let mut code = unit.unwrap_or_else(|error| panic!("`{source}`: {error}")).code;
        if arch == Aarch64 {
            code.chunks_mut(4).for_each(<[u8]>::reverse);
        }
        assert_eq!(hex(&code), expected.replace(' ', ""), "`{source}`");
    }
}

#[track_caller]
pub fn refuses(arch: Arch, cases: &[(&str, &str)]) {
    for (source, cause) in cases {
        match assemble(arch, Os::Windows, source) {
            Ok(unit) => panic!("`{source}` became {}", hex(&unit.code)),
            Err(error) => assert!(error.message().contains(cause), "`{source}`: {error}"),
        }
    }
}

#[test]
fn numbers_are_decimal_whatever_radix_keystone_inherits() {
    for value in 16..48 {
        // Keystone reads its radix from memory that it never initialised.
        drop(Vec::from_iter((1..128).map(|length| vec![16u32; length])));
        encodes(X86_64, &[(&format!("sub rsp, {value}"), &format!("4883ec{value:02x}"))]);
        let word = format!("{:08x}", 0xd100_03ff_u32 | value << 10);
        encodes(Aarch64, &[(&format!("sub sp, sp, #{value}"), &word)]);
        encodes(
            Aarch64,
            &[(&format!("mov v{}.b[10], w1", value - 16), &format!("4e151c{:02x}", value + 16))],
        );
    }
    refuses(X86_64, &[("sub rsp, 010", "octal or decimal")]);
}

#[test]
fn floating_point_constants_are_values_and_not_encodings() {
    encodes(
        Aarch64,
        &[
            ("fmov d0, #1.0", "1e6e1000"),
            ("fmov s1, #-0.125", "1e381001"),
            ("fmov d2, #0.0", "9e6703e2"),
            ("fcmp d3, #0.0", "1e602068"),
        ],
    );
    refuses(Aarch64, &[("fmov d0, #1", "decimal point"), ("fmov d0, #0.1", "cannot take")]);
}

#[test]
fn a_bad_line_is_never_dropped() {
    refuses(
        X86_64,
        &[
            ("nop\nmov rax,", "expected an operand"),
            ("nop\nsubrsp, 16", "expected an operand"),
            ("nop\nmvo rax, rbx", "unknown x86_64 instruction `mvo`"),
            ("nop\nmov rax, ebx", "no x86_64 instruction has this form"),
            ("nop\nmov rax, [rsp", "expected `]`"),
            ("nop\n@@@", "expected an instruction"),
            ("nop\n.foo", "unknown x86_64 directive `.foo`"),
            ("nop\n.error", "unknown x86_64 directive"),
            ("stosq [rbx]", "no operands"),
            ("inc [rax]", "no x86_64 instruction has this form"),
            (".intel_syntax noprefix\nmovq %rsp, %rbp", "syntax"),
            ("# only a comment", "no instruction"),
        ],
    );
    refuses(
        Aarch64,
        &[
            ("nop\nmov x0,", "expected an operand"),
            ("nop\nsub sp sp, #1", "expected `,`"),
            ("a: b.xx a", "unknown aarch64 instruction `b.xx`"),
        ],
    );
}

#[test]
fn text_that_hangs_keystone_is_an_error() {
    for arch in Arch::ALL {
        for start in ["!", ":", "[", ",", "é"] {
            refuses(arch, &[(&format!("nop\n{start} nop"), "expected an instruction")]);
        }
        refuses(
            arch,
            &[
                ("nop\n→", "unexpected character"),
                ("nop \"a", "quote is not closed"),
                ("nop /* a", "comment is not closed"),
                (".fill 1000000000", "unknown"),
                (".rept 1000000000\nnop\n.endr", "at most 4096"),
                (".rept 99\n.rept 99\nnop\n.endr\n.endr", "at most 4096"),
                (&"nop\n".repeat(20_001), "at most 20000 statements"),
                (&"x".repeat(1025), "at most 1024 bytes"),
                (".zero -1", "out of range"),
                (".space 1000000000", "at most 128 KiB"),
                (".p2align 40", "up to 4096"),
                (&format!(".byte {}", "(".repeat(1000)), "at most 512 tokens"),
            ],
        );
    }
    refuses(X86_64, &[("rep [movsb", "expected an instruction"), ("= 1", "found `=`")]);
    refuses(X86_64, &[("data16 [rax]", "follows from the operands")]);
    refuses(Aarch64, &[("= 1", "`ldr REG, =VALUE`")]);
}

#[test]
fn text_that_makes_keystone_end_the_process_does_not() {
    encodes(X86_64, &[(".text\n.cfi_startproc\nret", "c3"), ("mov ah, bl", "88dc")]);
    refuses(
        X86_64,
        &[
            ("mov ah, r8b", "REX"),
            ("mov sil, bh", "REX"),
            ("mov ch, [r9]", "REX"),
            ("movzx rax, dh", "REX"),
            ("nop\0", "unexpected character `\\0`"),
            (".cfi_def_cfa_offset 16\n.cfi_startproc\nret", "outside any `.cfi_startproc`"),
        ],
    );
    refuses(
        Aarch64,
        &[
            ("movz x0, #:abs_g0:g", "only relocation"),
            ("b.eq far", "`far` is out of this instruction's range"),
            ("tbz x0, #1, a\n.space 32768\na: ret", "out of this instruction's range"),
        ],
    );
}

#[test]
fn no_host_file_is_read() {
    for arch in Arch::ALL {
        refuses(
            arch,
            &[
                ("nop\n.include \"Cargo.toml\"", "directive `.include`"),
                ("nop; .incbin \"Cargo.toml\"", "directive `.incbin`"),
            ],
        );
    }
}

#[test]
fn an_operand_that_does_not_fit_is_not_truncated() {
    refuses(
        X86_64,
        &[
            ("push 0x80000000", "signed 32-bit"),
            ("mov al, 256", ""),
            ("mov eax, 0x100000000", ""),
            ("and rax, 0xffffffff", ""),
            ("ret 0x10000", ""),
            ("mov rax, [rsp + 0x100000000]", "over 32 bits"),
            ("mov rax, [rax + rsp*2]", "cannot be an index"),
            ("a: .space 200\nloop a", "out of this instruction's range"),
            ("a: nop\nb: mov rax, [rsp + b - a]", "one label plus a constant"),
            ("jmp 0x2000", "must be a label"),
            (".byte 256", "does not fit in 8 bits"),
        ],
    );
    refuses(
        Aarch64,
        &[
            ("add x0, x0, #4097", "no aarch64 instruction has this form"),
            ("mov x0, #0x12345", "no aarch64 instruction has this form"),
            ("stp x0, x1, [sp, #1024]", "no aarch64 instruction has this form"),
            ("mov w0, #0x100000000", "does not fit in 32 bits"),
            ("b 0x2002", "must be a label"),
            ("adr x0, 16", "must be a label"),
            ("b g + 2", "not aligned"),
            (".byte 1\nnop", "unaligned"),
        ],
    );
}

#[test]
fn an_absolute_address_stays_absolute() {
    encodes(
        X86_64,
        &[
            ("mov rbx, fs:[0x28]", "64 488b1c25 28000000"),
            ("cmp rsp, fs:[0x70]", "64 483b2425 70000000"),
            ("call qword ptr gs:[0x10]", "65 ff1425 10000000"),
            ("mov dword ptr [0x2000], 7", "c70425 00200000 07000000"),
            ("mov rbx, [g + 8]", "488b1c25 08100010"),
            ("jmp [g + rax*8]", "ff24c5 00100010"),
            ("mov eax, offset g", "b8 00100010"),
        ],
    );
    refuses(X86_64, &[("mov rax, g", "`offset g`")]);
}

#[test]
fn instructions_that_keystone_encodes_wrongly_are_right() {
    encodes(
        X86_64,
        &[
            ("pushf; popf", "9c 9d"),
            ("nop dword ptr [rax + rax]", "0f1f0400"),
            ("push 0x8000", "68 00800000"),
        ],
    );
    encodes(
        Aarch64,
        &[
            ("adrp x0, far", "90008000"),
            ("add x0, x0, :lo12:far", "912ae000"),
            ("ldr x0, [x0, :lo12:far]", "f9455c00"),
            (".inst 0xd65f0bff", "d65f0bff"),
        ],
    );
}

#[test]
fn instructions_that_keystone_lacks_assemble() {
    encodes(X86_64, &[("endbr64", "f30f1efa"), ("notrack jmp rax", "3effe0"), ("bnd ret", "f2c3")]);
    encodes(
        Aarch64,
        &[
            ("paciasp; autibsp; xpaclri", "d503233f d50323ff d50320ff"),
            ("bti c; retab; udf #1", "d503245f d65f0fff 00000001"),
            ("br ip0", "d61f0200"),
        ],
    );
}

#[test]
fn threads_can_start_assembling_together() {
    let start = std::sync::Barrier::new(8);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                start.wait();
                encodes(X86_64, &[("push rbx", "53")]);
            });
        }
    });
}
