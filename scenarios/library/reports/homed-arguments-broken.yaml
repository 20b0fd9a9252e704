# https://github.com/llvm/llvm-project/issues/54879
# https://github.com/llvm/llvm-project/pull/169784
description: >-
  A packed entry gives no epilogue position, so readers count back from the end, and have disagreed
  on whether the four homing stores count. This record spells out the reading in which they do. That
  older Windows read it so is an inference.
arch: aarch64
os: windows
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      stp x19, x20, [sp, #-80]!; .seh_save_regp_x x19, 80
      stp x0, x1, [sp, #16]; .seh_nop
      stp x2, x3, [sp, #32]; .seh_nop
      stp x4, x5, [sp, #48]; .seh_nop
      stp x6, x7, [sp, #64]; .seh_nop
      stp x29, x30, [sp, #-16]!; .seh_save_fplr_x 16
      mov x29, sp; .seh_set_fp
      .seh_endprologue
      bl g
      nop
      .seh_startepilogue
      nop; .seh_save_fplr_x 16
      too_early:
        nop; .seh_nop
        nop; .seh_nop
        nop; .seh_nop
        ldp x29, x30, [sp], #16; .seh_nop
      in_step:
        ldp x19, x20, [sp], #80; .seh_save_regp_x x19, 80
        .seh_endepilogue
        ret
  g: { kind: native-leaf, body: [work: 1] }
all-registers: windows
expect:
  windows:
    - { verdict: wrong, in: too_early, extra: f, missing: none, reason: "x30 is stale, and sp comes out 16 short." }
