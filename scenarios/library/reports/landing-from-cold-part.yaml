description: >-
  A function's cold part calls a helper that leaves as `__builtin_longjmp` does, and control lands in
  the hot part. The two symbols share one frame, so the cold one is no caller of the other.
arch: x86_64
engine: native
functions:
  main: { body: [call: f] }
  f:
    asm: |
      push rbx
      .cfi_def_cfa_offset 16
      .cfi_offset rbx, -16
      mov rdi, rsp
      jmp f.cold
      landing:
        .mark_unwind_to 0
        call work
        pop rbx
        .cfi_def_cfa_offset 8
        .cfi_restore rbx
        ret
  f.cold:
    asm: |
      .cfi_def_cfa_offset 16
      .cfi_offset rbx, -16
      call fail
  fail:
    asm: |
      lea rax, [rip + f.landing]
      mov rsp, rdi
      .cfi_def_cfa_offset 0
      jmp rax
  work: { kind: native-leaf, body: [work: 1] }
all-registers: dwarf
expect:
  dwarf: exact
