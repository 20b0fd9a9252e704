# https://github.com/tarantool/tarantool/pull/6889
# https://github.com/dlang/druntime/pull/2308
description: >-
  Nothing called a fiber's first function, yet it has the table of an ordinary one. The walk goes on
  to whatever was left where a return address would be.
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: enter] }
  # The fiber's stack is the unused end of the program's page of data.
  enter:
    asm:
      x86_64: |
        push rbx
        .cfi_def_cfa_offset 16
        .cfi_offset rbx, -16
        mov rbx, rsp
        .cfi_def_cfa_register rbx
        mov eax, 0x20000f08
        mov qword ptr [rax], 0x1111
        mov rsp, rax
        jmp start
        finished:
          mov rsp, rbx
          .cfi_def_cfa_register rsp
          pop rbx
          .cfi_def_cfa_offset 8
          .cfi_restore rbx
          ret
      aarch64: |
        stp x19, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x19, -16
        .cfi_offset x30, -8
        mov x19, sp
        .cfi_def_cfa_register x19
        ldr x9, =second_stack
        mov x30, #0x1110
        mov sp, x9
        b start
        finished:
          mov sp, x19
          .cfi_def_cfa_register sp
          ldp x19, x30, [sp], #16
          .cfi_def_cfa_offset 0
          .cfi_restore x19
          .cfi_restore x30
          ret
  start:
    asm:
      x86_64: |
        sub rsp, 8
        .cfi_def_cfa_offset 16
        call body
        jmp enter.finished
      aarch64: |
        str x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x30, -16
        bl body
        b enter.finished
  body: { body: [work: 1] }
all-registers: dwarf
expect:
  dwarf:
    - { verdict: wrong, under: start, extra: garbage, reason: A leftover value is read as the return address. }
