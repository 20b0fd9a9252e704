# https://github.com/llvm/llvm-project/pull/204500
extends: outlined-frame-broken.yaml
description: The frame is described before the first helper is called, and the second describes it too.
functions:
  f:
    asm: |
      stp x29, x30, [sp, #-32]!
      .cfi_def_cfa_offset 32
      .cfi_offset x29, -32
      .cfi_offset x30, -24
      bl save
      .cfi_offset x19, -16
      .cfi_offset x20, -8
      bl g
      b restore
  restore:
    asm: |
      .cfi_def_cfa_offset 32
      .cfi_offset x29, -32
      .cfi_offset x30, -24
      .cfi_offset x19, -16
      .cfi_offset x20, -8
      ldp x19, x20, [sp, #16]
      .cfi_restore x19
      .cfi_restore x20
      ldp x29, x30, [sp], #32
      .cfi_def_cfa_offset 0
      .cfi_restore x29
      .cfi_restore x30
      ret
expect:
  dwarf: exact
