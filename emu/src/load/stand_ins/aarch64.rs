//! The stand-ins' code for aarch64. It changes only x0 to x9, x16, x17 and the flags.

use super::Piece;

pub(super) fn code(piece: Piece) -> &'static [u32] {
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

#[rustfmt::skip]
const RETURN: &[u32] = &[
    0xd65f_03c0, // ret
];

#[rustfmt::skip]
const CHECK_SIZE: &[u32] = &[
    0xeb03_005f, //    cmp x2, x3
    0x5400_0049, //    b.ls 1f
    0xd420_0020, //    brk #1
                 // 1:
];

#[rustfmt::skip]
const ZERO_AS_VALUE: &[u32] = &[
    0xaa01_03e2, // mov x2, x1
    0xd280_0001, // mov x1, #0
];

#[rustfmt::skip]
const MOVE: &[u32] = &[
    0xcb01_0003, //    sub x3, x0, x1
    0xeb02_007f, //    cmp x3, x2
    0x5400_01a3, //    b.lo 3f
    0xaa00_03e3, //    mov x3, x0
    0xf100_205f, // 1: cmp x2, #8
    0x5400_00a3, //    b.lo 2f
    0xf840_8424, //    ldr x4, [x1], #8
    0xf800_8464, //    str x4, [x3], #8
    0xd100_2042, //    sub x2, x2, #8
    0x17ff_fffb, //    b 1b
    0xf100_0442, // 2: subs x2, x2, #1
    0x5400_0123, //    b.lo 4f
    0x3840_1424, //    ldrb w4, [x1], #1
    0x3800_1464, //    strb w4, [x3], #1
    0x17ff_fffc, //    b 2b
    0xf100_0442, // 3: subs x2, x2, #1
    0x5400_0083, //    b.lo 4f
    0x3862_6824, //    ldrb w4, [x1, x2]
    0x3822_6804, //    strb w4, [x0, x2]
    0x17ff_fffc, //    b 3b
    0xd65f_03c0, // 4: ret
];

#[rustfmt::skip]
const SET: &[u32] = &[
    0x9240_1c21, //    and x1, x1, #0xff
    0xb200_c3e3, //    mov x3, #0x0101010101010101
    0x9b03_7c21, //    mul x1, x1, x3
    0xf100_205f, // 1: cmp x2, #8
    0x5400_0083, //    b.lo 2f
    0xd100_2042, //    sub x2, x2, #8
    0xf822_6801, //    str x1, [x0, x2]
    0x17ff_fffc, //    b 1b
    0xf100_0442, // 2: subs x2, x2, #1
    0x5400_0063, //    b.lo 3f
    0x3822_6801, //    strb w1, [x0, x2]
    0x17ff_fffd, //    b 2b
    0xd65f_03c0, // 3: ret
];

#[rustfmt::skip]
const SET_PATTERN: &[u32] = &[
    0xf100_0442, // 1: subs x2, x2, #1
    0x5400_00a3, //    b.lo 2f
    0x9240_0c43, //    and x3, x2, #15
    0x3863_6823, //    ldrb w3, [x1, x3]
    0x3822_6803, //    strb w3, [x0, x2]
    0x17ff_fffb, //    b 1b
    0xd65f_03c0, // 2: ret
];

#[rustfmt::skip]
const COMPARE: &[u32] = &[
    0xaa00_03e3, //    mov x3, x0
    0x5280_0000, //    mov w0, #0
    0xf100_0442, // 1: subs x2, x2, #1
    0x5400_00a3, //    b.lo 2f
    0x3840_1460, //    ldrb w0, [x3], #1
    0x3840_1424, //    ldrb w4, [x1], #1
    0x6b04_0000, //    subs w0, w0, w4
    0x54ff_ff60, //    b.eq 1b
    0xd65f_03c0, // 2: ret
];

#[rustfmt::skip]
const FIND: &[u32] = &[
    0xd100_0400, //    sub x0, x0, #1
    0xf100_0442, // 1: subs x2, x2, #1
    0x5400_00a3, //    b.lo 2f
    0x3840_1c03, //    ldrb w3, [x0, #1]!
    0x6b21_007f, //    cmp w3, w1, uxtb
    0x54ff_ff81, //    b.ne 1b
    0xd65f_03c0, //    ret
    0xd280_0000, // 2: mov x0, #0
    0xd65f_03c0, //    ret
];

#[rustfmt::skip]
const LENGTH: &[u32] = &[
    0xaa00_03e1, //    mov x1, x0
    0x9280_0000, //    mov x0, #-1
    0x9100_0400, // 1: add x0, x0, #1
    0x3860_6822, //    ldrb w2, [x1, x0]
    0x35ff_ffc2, //    cbnz w2, 1b
    0xd65f_03c0, //    ret
];

#[rustfmt::skip]
const THREAD_LOCAL: &[u32] = &[
    0xa940_c410, // ldp x16, x17, [x0, #8]
    0x8b11_0200, // add x0, x16, x17
    0xd65f_03c0, // ret
];

#[rustfmt::skip]
const NO_SIGN: &[u32] = &[
    0xd280_0009, // mov x9, #0
];

#[rustfmt::skip]
const SIGN_OF_QUOTIENT: &[u32] = &[
    0xca03_0029, // eor x9, x1, x3
];

#[rustfmt::skip]
const SIGN_OF_DIVIDEND: &[u32] = &[
    0xaa01_03e9, // mov x9, x1
];

#[rustfmt::skip]
const MAGNITUDES: &[u32] = &[
    0x937f_fd29, //    asr x9, x9, #63
    0xb6f8_0061, //    tbz x1, #63, 1f
    0xeb00_03e0, //    negs x0, x0
    0xda01_03e1, //    ngc x1, x1
    0xb6f8_0063, // 1: tbz x3, #63, 2f
    0xeb02_03e2, //    negs x2, x2
    0xda03_03e3, //    ngc x3, x3
                 // 2:
];

#[rustfmt::skip]
const DIVIDE: &[u32] = &[
    0xd280_0004, //    mov x4, #0
    0xd280_0005, //    mov x5, #0
    0xd280_1008, //    mov x8, #128
    0xab00_0000, // 1: adds x0, x0, x0
    0xba01_0021, //    adcs x1, x1, x1
    0xba04_0084, //    adcs x4, x4, x4
    0x9a05_00a5, //    adc x5, x5, x5
    0xeb02_0086, //    subs x6, x4, x2
    0xfa03_00a7, //    sbcs x7, x5, x3
    0x9a84_20c4, //    csel x4, x6, x4, hs
    0x9a85_20e5, //    csel x5, x7, x5, hs
    0x9a80_3400, //    cinc x0, x0, hs
    0xd100_0508, //    sub x8, x8, #1
    0xb5ff_fec8, //    cbnz x8, 1b
];

#[rustfmt::skip]
const REMAINDER: &[u32] = &[
    0xaa04_03e0, // mov x0, x4
    0xaa05_03e1, // mov x1, x5
];

#[rustfmt::skip]
const APPLY_SIGN: &[u32] = &[
    0xca09_0000, // eor x0, x0, x9
    0xca09_0021, // eor x1, x1, x9
    0xeb09_0000, // subs x0, x0, x9
    0xda09_0021, // sbc x1, x1, x9
    0xd65f_03c0, // ret
];
