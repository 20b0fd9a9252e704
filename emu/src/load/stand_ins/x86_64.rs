//! The stand-ins' code for x86-64. The C library's functions take arguments as on Windows, and change
//! only registers that both conventions let a callee change. The rest follow System V.

use super::Piece;

pub(super) fn code(piece: Piece) -> &'static [u8] {
    match piece {
        Piece::Return => RETURN,
        Piece::CheckSize => CHECK_SIZE,
        Piece::ZeroAsValue => ZERO_AS_VALUE,
        Piece::Move => MOVE,
        Piece::Set => SET,
        Piece::SetPattern => SET_PATTERN,
        Piece::Compare => COMPARE,
        Piece::Find => FIND,
        Piece::Length => LENGTH,
        Piece::ThreadLocal => THREAD_LOCAL,
        Piece::NoSign => NO_SIGN,
        Piece::SignOfQuotient => SIGN_OF_QUOTIENT,
        Piece::SignOfDividend => SIGN_OF_DIVIDEND,
        Piece::Magnitudes => MAGNITUDES,
        Piece::Divide => DIVIDE,
        Piece::Remainder => REMAINDER,
        Piece::ApplySign => APPLY_SIGN,
    }
}

/// Moves System V's four first arguments to where Windows has them.
#[rustfmt::skip]
pub(super) const FROM_SYSTEM_V: &[u8] = &[
    0x49, 0x89, 0xc9, // mov r9, rcx
    0x49, 0x89, 0xd0, // mov r8, rdx
    0x48, 0x89, 0xf2, // mov rdx, rsi
    0x48, 0x89, 0xf9, // mov rcx, rdi
];

#[rustfmt::skip]
const RETURN: &[u8] = &[
    0xc3, // ret
];

#[rustfmt::skip]
const CHECK_SIZE: &[u8] = &[
    0x4d, 0x39, 0xc8, //    cmp r8, r9
    0x76, 0x02,       //    jbe 1f
    0x0f, 0x0b,       //    ud2
                      // 1:
];

#[rustfmt::skip]
const ZERO_AS_VALUE: &[u8] = &[
    0x49, 0x89, 0xd0, // mov r8, rdx
    0x31, 0xd2,       // xor edx, edx
];

#[rustfmt::skip]
const MOVE: &[u8] = &[
    0x48, 0x89, 0xc8,       //    mov rax, rcx
    0x48, 0x29, 0xd1,       //    sub rcx, rdx
    0x4c, 0x39, 0xc1,       //    cmp rcx, r8
    0x72, 0x29,             //    jb 3f
    0x49, 0x83, 0xf8, 0x08, // 1: cmp r8, 8
    0x72, 0x11,             //    jb 2f
    0x4c, 0x8b, 0x0a,       //    mov r9, [rdx]
    0x4c, 0x89, 0x0c, 0x0a, //    mov [rdx + rcx], r9
    0x48, 0x83, 0xc2, 0x08, //    add rdx, 8
    0x49, 0x83, 0xe8, 0x08, //    sub r8, 8
    0xeb, 0xe9,             //    jmp 1b
    0x49, 0x83, 0xe8, 0x01, // 2: sub r8, 1
    0x72, 0x1c,             //    jb 4f
    0x44, 0x8a, 0x0a,       //    mov r9b, [rdx]
    0x44, 0x88, 0x0c, 0x0a, //    mov [rdx + rcx], r9b
    0x48, 0xff, 0xc2,       //    inc rdx
    0xeb, 0xee,             //    jmp 2b
    0x49, 0x83, 0xe8, 0x01, // 3: sub r8, 1
    0x72, 0x0a,             //    jb 4f
    0x46, 0x8a, 0x0c, 0x02, //    mov r9b, [rdx + r8]
    0x46, 0x88, 0x0c, 0x00, //    mov [rax + r8], r9b
    0xeb, 0xf0,             //    jmp 3b
    0xc3,                   // 4: ret
];

#[rustfmt::skip]
const SET: &[u8] = &[
    0x48, 0x89, 0xc8,                                           //    mov rax, rcx
    0x0f, 0xb6, 0xd2,                                           //    movzx edx, dl
    0x49, 0xb9, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, //    movabs r9, 0x0101010101010101
    0x49, 0x0f, 0xaf, 0xd1,                                     //    imul rdx, r9
    0x49, 0x83, 0xf8, 0x08,                                     // 1: cmp r8, 8
    0x72, 0x0a,                                                 //    jb 2f
    0x49, 0x83, 0xe8, 0x08,                                     //    sub r8, 8
    0x4a, 0x89, 0x14, 0x00,                                     //    mov [rax + r8], rdx
    0xeb, 0xf0,                                                 //    jmp 1b
    0x49, 0x83, 0xe8, 0x01,                                     // 2: sub r8, 1
    0x72, 0x06,                                                 //    jb 3f
    0x42, 0x88, 0x14, 0x00,                                     //    mov [rax + r8], dl
    0xeb, 0xf4,                                                 //    jmp 2b
    0xc3,                                                       // 3: ret
];

#[rustfmt::skip]
const SET_PATTERN: &[u8] = &[
    0x49, 0x83, 0xe8, 0x01, // 1: sub r8, 1
    0x72, 0x0f,             //    jb 2f
    0x44, 0x89, 0xc0,       //    mov eax, r8d
    0x83, 0xe0, 0x0f,       //    and eax, 15
    0x8a, 0x04, 0x02,       //    mov al, [rdx + rax]
    0x42, 0x88, 0x04, 0x01, //    mov [rcx + r8], al
    0xeb, 0xeb,             //    jmp 1b
    0xc3,                   // 2: ret
];

#[rustfmt::skip]
const COMPARE: &[u8] = &[
    0x31, 0xc0,             //    xor eax, eax
    0x49, 0x83, 0xe8, 0x01, // 1: sub r8, 1
    0x72, 0x12,             //    jb 2f
    0x0f, 0xb6, 0x01,       //    movzx eax, byte ptr [rcx]
    0x44, 0x0f, 0xb6, 0x0a, //    movzx r9d, byte ptr [rdx]
    0x48, 0xff, 0xc1,       //    inc rcx
    0x48, 0xff, 0xc2,       //    inc rdx
    0x44, 0x29, 0xc8,       //    sub eax, r9d
    0x74, 0xe8,             //    je 1b
    0xc3,                   // 2: ret
];

#[rustfmt::skip]
const FIND: &[u8] = &[
    0x48, 0x8d, 0x41, 0xff, //    lea rax, [rcx - 1]
    0x49, 0x83, 0xe8, 0x01, // 1: sub r8, 1
    0x72, 0x08,             //    jb 2f
    0x48, 0xff, 0xc0,       //    inc rax
    0x38, 0x10,             //    cmp [rax], dl
    0x75, 0xf3,             //    jne 1b
    0xc3,                   //    ret
    0x31, 0xc0,             // 2: xor eax, eax
    0xc3,                   //    ret
];

#[rustfmt::skip]
const LENGTH: &[u8] = &[
    0x48, 0x83, 0xc8, 0xff, //    or rax, -1
    0x48, 0xff, 0xc0,       // 1: inc rax
    0x80, 0x3c, 0x01, 0x00, //    cmp byte ptr [rcx + rax], 0
    0x75, 0xf7,             //    jne 1b
    0xc3,                   //    ret
];

#[rustfmt::skip]
const THREAD_LOCAL: &[u8] = &[
    0x48, 0x8b, 0x47, 0x08, // mov rax, [rdi + 8]
    0x48, 0x03, 0x47, 0x10, // add rax, [rdi + 16]
    0xc3,                   // ret
];

#[rustfmt::skip]
const NO_SIGN: &[u8] = &[
    0x45, 0x31, 0xdb, // xor r11d, r11d
];

#[rustfmt::skip]
const SIGN_OF_QUOTIENT: &[u8] = &[
    0x49, 0x89, 0xf3, // mov r11, rsi
    0x49, 0x31, 0xcb, // xor r11, rcx
];

#[rustfmt::skip]
const SIGN_OF_DIVIDEND: &[u8] = &[
    0x49, 0x89, 0xf3, // mov r11, rsi
];

#[rustfmt::skip]
const MAGNITUDES: &[u8] = &[
    0x49, 0xc1, 0xfb, 0x3f, //    sar r11, 63
    0x48, 0x85, 0xf6,       //    test rsi, rsi
    0x79, 0x0a,             //    jns 1f
    0x48, 0xf7, 0xdf,       //    neg rdi
    0x48, 0x83, 0xd6, 0x00, //    adc rsi, 0
    0x48, 0xf7, 0xde,       //    neg rsi
    0x48, 0x85, 0xc9,       // 1: test rcx, rcx
    0x79, 0x0a,             //    jns 2f
    0x48, 0xf7, 0xda,       //    neg rdx
    0x48, 0x83, 0xd1, 0x00, //    adc rcx, 0
    0x48, 0xf7, 0xd9,       //    neg rcx
                            // 2:
];

#[rustfmt::skip]
const DIVIDE: &[u8] = &[
    0x45, 0x31, 0xc0,             //    xor r8d, r8d
    0x45, 0x31, 0xc9,             //    xor r9d, r9d
    0xb8, 0x80, 0x00, 0x00, 0x00, //    mov eax, 128
    0x48, 0x01, 0xff,             // 1: add rdi, rdi
    0x48, 0x11, 0xf6,             //    adc rsi, rsi
    0x4d, 0x11, 0xc0,             //    adc r8, r8
    0x4d, 0x11, 0xc9,             //    adc r9, r9
    0x49, 0x39, 0xd0,             //    cmp r8, rdx
    0x4d, 0x89, 0xca,             //    mov r10, r9
    0x49, 0x19, 0xca,             //    sbb r10, rcx
    0x72, 0x09,                   //    jb 2f
    0x49, 0x29, 0xd0,             //    sub r8, rdx
    0x4d, 0x89, 0xd1,             //    mov r9, r10
    0x48, 0xff, 0xc7,             //    inc rdi
    0xff, 0xc8,                   // 2: dec eax
    0x75, 0xdc,                   //    jnz 1b
];

#[rustfmt::skip]
const REMAINDER: &[u8] = &[
    0x4c, 0x89, 0xc7, // mov rdi, r8
    0x4c, 0x89, 0xce, // mov rsi, r9
];

#[rustfmt::skip]
const APPLY_SIGN: &[u8] = &[
    0x4c, 0x31, 0xdf, // xor rdi, r11
    0x4c, 0x31, 0xde, // xor rsi, r11
    0x4c, 0x29, 0xdf, // sub rdi, r11
    0x4c, 0x19, 0xde, // sbb rsi, r11
    0x48, 0x89, 0xf8, // mov rax, rdi
    0x48, 0x89, 0xf2, // mov rdx, rsi
    0xc3,             // ret
];
