# https://github.com/mstange/framehop/issues/10
description: >-
  The byte before an ordinary jump is a displacement that looks like a pop. A walker that looks one
  byte back takes the jump for a tail call.
arch: x86_64
os: macos
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      prologue:
        push rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        mov rbp, rsp
        .cfi_def_cfa_register rbp
      body:
        sub rsp, 16
        mov qword ptr [rsp], 0x1111
        lea rcx, [rdi + 0x58]
      jump:
        jmp rest
        ud2
      rest:
        add rsp, 16
        pop rbp
        .cfi_def_cfa rsp, 8
      return:
        ret
only: f
expect:
  dwarf: exact
  compact-unwind:
    - { verdict: skipped, missing: caller, in: [prologue, return], reason: The format has one rule per function. }
  framehop:
    - { verdict: wrong, in: jump, extra: garbage, reason: The local at sp is read as the return address. }
