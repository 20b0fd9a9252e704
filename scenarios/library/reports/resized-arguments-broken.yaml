# https://github.com/llvm/llvm-project/issues/52758
description: >-
  A tail call drops 16 bytes of stack arguments, so its target's CFA is 16 above the sp of the first
  call. The caller's rule still counts from that sp.
engine: native
functions:
  main: { body: [call: a] }
  a:
    asm:
      x86_64: |
        push rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        mov rbp, rsp
        sub rsp, 16
        .cfi_def_cfa_offset 32
        call f
        .cfi_def_cfa_offset 16
        pop rbp
        .cfi_def_cfa_offset 8
        .cfi_restore rbp
        ret
      aarch64: |
        stp x29, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        mov x29, sp
        sub sp, sp, #16
        .cfi_def_cfa_offset 32
        bl f
        .cfi_def_cfa_offset 16
        ldp x29, x30, [sp], #16
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        ret
  f:
    asm:
      x86_64: |
        .mark_pops_arguments 16
        mov rax, [rsp]
        mov [rsp + 16], rax
        add rsp, 16
        .cfi_def_cfa_offset -8
        .cfi_offset rip, 8
        jmp g
      aarch64: |
        .mark_pops_arguments 16
        add sp, sp, #16
        .cfi_def_cfa_offset -16
        b g
  g: { asm: "nop; ret" }
sampler: [signal, copy]
expect:
  dwarf:
    - { verdict: wrong, in: g, extra: garbage, reason: The caller's return address is sought 16 bytes too high. }
