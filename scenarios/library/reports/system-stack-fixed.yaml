# https://github.com/golang/go/issues/40044
extends: system-stack-broken.yaml
description: The table finds the old stack through the sp that is saved on the new one.
functions:
  switch:
    asm:
      x86_64: |
        push rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        lea rax, [rip+second_stack]
        mov [rax], rsp
        mov qword ptr [rax + 8], 0
        mov rsp, rax
        .cfi_def_cfa_expression breg rsp 0, deref, plus_uconst 16
        xor ebp, ebp
        call work
        mov rsp, [rsp]
        .cfi_def_cfa rsp, 16
        pop rbp
        .cfi_def_cfa_offset 8
        .cfi_restore rbp
        ret
      aarch64: |
        stp x29, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        ldr x9, =second_stack
        mov x10, sp
        stp x10, xzr, [x9]
        mov sp, x9
        .cfi_def_cfa_expression breg sp 0, deref, plus_uconst 16
        mov x29, #0
        bl work
        ldr x10, [sp]
        mov sp, x10
        .cfi_def_cfa sp, 16
        ldp x29, x30, [sp], #16
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        ret
all-registers: dwarf
expect:
  dwarf: exact
