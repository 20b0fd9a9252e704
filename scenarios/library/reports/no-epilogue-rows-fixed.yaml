# https://github.com/llvm/llvm-project/issues/63598
extends: no-epilogue-rows-broken.yaml
description: The epilogue has rows of its own.
functions:
  f:
    asm: |
      paciasp
      .cfi_negate_ra_state
      stp x29, x30, [sp, #-16]!
      .cfi_def_cfa_offset 16
      .cfi_offset x29, -16
      .cfi_offset x30, -8
      mov x29, sp
      .cfi_def_cfa_register x29
      bl g
      ldp x29, x30, [sp], #16
      .cfi_def_cfa sp, 0
      .cfi_restore x29, x30
      autiasp
      .cfi_negate_ra_state
      ret
sampler: [signal, copy]
all-registers: dwarf
expect:
  dwarf: exact
