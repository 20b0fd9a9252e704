# https://github.com/libunwind/libunwind/pull/1006
description: >-
  Address order is not execution order. A walker that scans from the function's start meets an
  epilogue that has not run, and decides that there is no frame.
arch: aarch64
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: late-block, call: shrink-wrapped] }
  late-block:
    asm: |
      stp x29, x30, [sp, #-16]!
      .cfi_def_cfa_offset 16
      .cfi_offset x29, -16
      .cfi_offset x30, -8
      mov x29, sp
      cbz xzr, beyond
      epilogue:
        .cfi_remember_state
        ldp x29, x30, [sp], #16
        .cfi_def_cfa_offset 0
        .cfi_restore x29, x30
        ret
      beyond:
        .cfi_restore_state
        bl g
        nop
        b epilogue
  shrink-wrapped:
    asm: |
      cbz xzr, prologue
      epilogue:
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        .cfi_remember_state
        ldp x29, x30, [sp], #16
        .cfi_def_cfa_offset 0
        .cfi_restore x29, x30
        ret
      prologue:
        stp x29, x30, [sp, #-16]!
        .cfi_restore_state
        mov x29, sp
        bl g
        b epilogue
  g: { kind: native-leaf, body: [work: 1] }
registers: true
expect:
  dwarf: exact
