# https://github.com/golang/go/issues/40044
# https://github.com/open-telemetry/opentelemetry-ebpf-profiler/pull/1764
description: >-
  A runtime calls a function on its system stack, and clears the frame pointer. The table says nothing
  of the switch, so it seeks the caller on the new stack.
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: switch] }
  # The system stack is the unused end of the program's page of data.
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
        switched:
          xor ebp, ebp
          call work
          mov rsp, [rsp]
        back:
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
        switched:
          mov x29, #0
          bl work
          ldr x10, [sp]
          mov sp, x10
        back:
          ldp x29, x30, [sp], #16
          .cfi_def_cfa_offset 0
          .cfi_restore x29
          .cfi_restore x30
          ret
  work: { body: [work: 1] }
whole-stacks: true
expect:
  dwarf:
    - { verdict: truncated, under: switched, reason: A zero on the system stack is read as the return address. }
