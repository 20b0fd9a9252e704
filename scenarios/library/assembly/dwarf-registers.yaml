description: The return address moves to another register, and the CFA counts down from one.
engine: native
functions:
  main: { body: [call: f] }
  f:
    asm:
      x86_64: |
        .cfi_remember_state
        pop rcx
        .cfi_def_cfa_offset 0
        .cfi_register rip, rcx
        lea rdx, [rsp + 32]
        .cfi_def_cfa rdx, -32
        sub rbp, rsp
        .cfi_val_expression rbp, breg rbp 0, plus
        add rbp, rsp
        .cfi_same_value rbp
        push rcx
        .cfi_restore_state
        ret
      aarch64: |
        .cfi_remember_state
        mov x9, x30
        .cfi_register x30, x9
        mov x30, #0
        add x10, sp, #32
        .cfi_def_cfa x10, -32
        sub sp, sp, #16
        add sp, sp, #16
        mov x30, x9
        .cfi_restore_state
        ret
registers: true
expect:
  dwarf: exact
