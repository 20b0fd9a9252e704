# https://github.com/libunwind/libunwind/pull/54
description: >-
  A callee pops its arguments, so its caller has a new row at the return address. That row is not yet
  true, and a walker must stop running the table one byte before it.
engine: native
functions:
  main: { body: [call: a] }
  a:
    asm:
      x86_64: |
        sub rsp, 8
        .cfi_def_cfa_offset 16
        push 0x1111
        .cfi_def_cfa_offset 24
        push 0x2222
        .cfi_def_cfa_offset 32
        call f
        .cfi_def_cfa_offset 16
        add rsp, 8
        .cfi_def_cfa_offset 8
        ret
      aarch64: |
        str x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x30, -16
        stp x0, x1, [sp, #-16]!
        .cfi_def_cfa_offset 32
        bl f
        .cfi_def_cfa_offset 16
        ldr x30, [sp], #16
        .cfi_def_cfa_offset 0
        .cfi_restore x30
        ret
  f:
    asm:
      x86_64: |
        mov rax, [rsp + 8]
        ret 16
      aarch64: |
        .mark_pops_arguments 16
        ldr x0, [sp], #16
        .cfi_def_cfa_offset -16
        ret
all-registers: dwarf
expect:
  dwarf: exact
