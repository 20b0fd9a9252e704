# https://github.com/dotnet/coreclr/issues/1977
description: >-
  Win64's codes keep the frame pointer within 240 bytes of sp, so a function that uses alloca points
  it into the middle of its frame. Tables stay right, but the chain of frame records is broken.
arch: x86_64
os: [linux, windows]
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      prologue:
        push rbp; .seh_pushreg rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        sub rsp, 512; .seh_stackalloc 512
        .cfi_def_cfa_offset 528
        lea rbp, [rsp + 32]; .seh_setframe rbp, 32
        .cfi_def_cfa rbp, 496
        .seh_endprologue
      body:
        mov edx, 64
        sub rsp, rdx
        call g
        lea rsp, [rbp + 480]
        pop rbp
        .cfi_def_cfa rsp, 8
        .cfi_restore rbp
      return:
        ret
  g: { kind: native-leaf, body: [work: 1] }
only: [f, g]
sampler: [signal, copy]
all-registers: { linux: dwarf, windows: windows }
expect:
  dwarf: { linux: exact }
  windows: { windows: exact }
  frame-pointer:
    - { verdict: skipped, missing: caller, in: [prologue, return], reason: rbp is the caller's. }
    - { verdict: truncated, in: [body, g], reason: rbp points at locals. }
