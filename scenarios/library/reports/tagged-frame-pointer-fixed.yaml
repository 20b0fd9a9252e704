# https://github.com/swiftlang/swift/pull/39935
extends: tagged-frame-pointer-broken.yaml
description: For a system whose walkers do not know the bit, it is not set.
functions:
  f:
    asm:
      x86_64: |
        prologue:
          push rbp
          .cfi_def_cfa_offset 16
          .cfi_offset rbp, -16
          mov rbp, rsp
        body:
          nop
          pop rbp
          .cfi_def_cfa_offset 8
          .cfi_restore rbp
        epilogue:
          ret
      aarch64: |
        prologue:
          stp x29, x30, [sp, #-16]!
          .cfi_def_cfa_offset 16
          .cfi_offset x29, -16
          .cfi_offset x30, -8
          mov x29, sp
        body:
          nop
          ldp x29, x30, [sp], #16
          .cfi_def_cfa_offset 0
          .cfi_restore x29
          .cfi_restore x30
        epilogue:
          ret
sampler: [signal, copy]
all-registers: dwarf
expect:
  dwarf: exact
  frame-pointer:
    - { verdict: skipped, missing: caller, in: [prologue, epilogue], reason: The frame pointer is the caller's. }
