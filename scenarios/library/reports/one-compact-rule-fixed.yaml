# https://github.com/mstange/framehop/issues/4
extends: one-compact-rule-broken.yaml
description: The entry escapes to DWARF, which has a row for each instruction.
functions:
  f:
    asm:
      x86_64: |
        .compact_unwind 0x04000000
        sub rsp, 24
        .cfi_def_cfa_offset 32
        nop
        add rsp, 24
        .cfi_def_cfa_offset 8
        ret
      aarch64: |
        .compact_unwind 0x03000000
        sub sp, sp, #32
        .cfi_def_cfa_offset 32
        stp x29, x30, [sp, #16]
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        add x29, sp, #16
        .cfi_def_cfa x29, 16
        nop
        ldp x29, x30, [sp, #16]
        .cfi_def_cfa sp, 32
        .cfi_restore x29, x30
        add sp, sp, #32
        .cfi_def_cfa_offset 0
        ret
sampler: [signal, copy]
all-registers: [dwarf, compact-unwind]
expect:
  compact-unwind: exact
