# https://github.com/llvm/llvm-project/issues/52758
extends: resized-arguments-broken.yaml
description: The caller's CFA counts from its frame pointer, which no tail call moves.
functions:
  a:
    asm:
      x86_64: |
        push rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        mov rbp, rsp
        .cfi_def_cfa_register rbp
        sub rsp, 16
        call f
        pop rbp
        .cfi_def_cfa rsp, 8
        .cfi_restore rbp
        ret
      aarch64: |
        stp x29, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        mov x29, sp
        .cfi_def_cfa_register x29
        sub sp, sp, #16
        bl f
        ldp x29, x30, [sp], #16
        .cfi_def_cfa sp, 0
        .cfi_restore x29
        .cfi_restore x30
        ret
expect:
  dwarf: exact
