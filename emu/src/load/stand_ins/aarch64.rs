//! The stand-ins' code for aarch64. It changes only x0 to x4 and the flags.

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
