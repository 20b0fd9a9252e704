# https://github.com/llvm/llvm-project/pull/169784
extends: homed-arguments-broken.yaml
description: The entry is packed, with H = 1, and its epilogue has no slots for the homing stores.
functions:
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
      nop; nop; nop; nop; nop
      .seh_startepilogue
      ldp x29, x30, [sp], #16; .seh_save_fplr_x 16
      ldp x19, x20, [sp], #80; .seh_save_regp_x x19, 80
      .seh_endepilogue
      ret
registers: true
expect:
  windows: exact
