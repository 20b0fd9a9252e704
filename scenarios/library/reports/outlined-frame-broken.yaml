# https://github.com/llvm/llvm-project/pull/204500
# https://github.com/swiftlang/llvm-project/pull/13295
description: >-
  A function calls a shared helper to finish its prologue, and jumps to another for its epilogue. Its
  rows all come after the first helper, and the second has none.
arch: aarch64
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      stp x29, x30, [sp, #-32]!
      bl save
      .cfi_def_cfa_offset 32
      .cfi_offset x29, -32
      .cfi_offset x30, -24
      .cfi_offset x19, -16
      .cfi_offset x20, -8
      bl g
      b restore
  save:
    asm: |
      stp x19, x20, [sp, #16]
      ret
  restore:
    asm: |
      stale:
        ldp x19, x20, [sp, #16]
        ldp x29, x30, [sp], #32
      released:
        ret
  g: { kind: native-leaf, body: [work: 1] }
all-registers: dwarf
expect:
  dwarf:
    - { verdict: wrong, in: f+4, reason: "The frame is allocated but not described, so the sp of its caller is 32 short." }
    - { verdict: truncated, in: save, reason: "The caller's row still has its return address in x30, which the call overwrote." }
    - { verdict: wrong, in: stale, extra: f, missing: none, reason: "The rules of an entry apply, and x30 is left from the last call." }
