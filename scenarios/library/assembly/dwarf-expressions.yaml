description: A function realigns its stack, so its CFA is first in a register and then only in memory.
engine: native
functions:
  main: { body: [call: f] }
  f:
    asm:
      x86_64: |
        lea r10, [rsp + 8]
        .cfi_def_cfa r10, 0
        and rsp, -64
        push qword ptr [r10 - 8]
        push rbp
        mov rbp, rsp
        .cfi_expression rbp, breg rbp 0
        push r10
        .cfi_def_cfa_expression breg rbp -8, deref
        push rax
        not rbx
        .cfi_val_expression rbx, breg rbx 0, not
        call g
        not rbx
        .cfi_restore rbx
        mov r10, [rbp - 8]
        .cfi_def_cfa r10, 0
        leave
        .cfi_restore rbp
        lea rsp, [r10 - 8]
        .cfi_def_cfa rsp, 8
        ret
      aarch64: |
        mov x9, sp
        .cfi_def_cfa_register x9
        sub x10, sp, #16
        and sp, x10, #-64
        stp x9, x30, [sp]
        .cfi_def_cfa_expression breg sp 0, deref
        .cfi_expression x30, breg sp 8
        mvn x21, x21
        .cfi_val_expression x21, breg x21 0, not
        bl g
        mvn x21, x21
        .cfi_restore x21
        ldp x9, x30, [sp]
        .cfi_def_cfa x9, 0
        .cfi_restore x30
        mov sp, x9
        ret
  g: { body: [work: 1] }
registers: true
expect:
  dwarf: exact
