# https://github.com/python/cpython/pull/146071
description: JIT code runs in a frame that a shim built, under the table of an ordinary prologue.
arch: x86_64
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: shim] }
  shim:
    asm: |
      push rbp
      .cfi_def_cfa_offset 16
      .cfi_offset rbp, -16
      mov rbp, rsp
      .cfi_def_cfa_register rbp
      push 0x1111
      push 0x2222
      jmp jitted
  jitted:
    asm: |
      imagined_prologue:
        nop
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        nop; nop; nop
        .cfi_def_cfa_register rbp
      rest:
        leave
        .cfi_def_cfa rsp, 8
        ret
expect:
  dwarf:
    - { verdict: wrong, in: imagined_prologue, extra: garbage, reason: A local is read as the return address. }
