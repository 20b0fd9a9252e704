description: >-
  A throw lands in a live frame, but in code that has another symbol than the call had, as in an
  interpreter with a symbol for each handler.
engine: native
functions:
  main: { body: [call: vm] }
  vm:
    asm:
      x86_64: |
        push rbx
        .cfi_def_cfa_offset 16
        .cfi_offset rbx, -16
        mov rdi, rsp
        call raise
        ud2
      aarch64: |
        str x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x30, -16
        mov x0, sp
        bl raise
        udf #0
  raise:
    asm:
      x86_64: |
        sub rsp, 8
        .cfi_def_cfa_offset 16
        call jump
        ud2
      aarch64: |
        str x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x30, -16
        bl jump
        udf #0
  jump:
    asm:
      x86_64: |
        lea rax, [rip + landing]
        mov rsp, rdi
        jmp rax
      aarch64: |
        adr x9, landing
        mov sp, x0
        br x9
  landing:
    asm:
      x86_64: |
        .cfi_def_cfa_offset 16
        .cfi_offset rbx, -16
        .mark_unwind_to 0
        call work
        pop rbx
        .cfi_def_cfa_offset 8
        .cfi_restore rbx
        ret
      aarch64: |
        .cfi_def_cfa_offset 16
        .cfi_offset x30, -16
        .mark_unwind_to 0
        bl work
        ldr x30, [sp], #16
        .cfi_def_cfa_offset 0
        .cfi_restore x30
        ret
  work: { kind: native-leaf, body: [work: 1] }
sampler: [signal, copy]
all-registers: dwarf
expect:
  dwarf: exact
