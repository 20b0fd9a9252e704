# https://github.com/mstange/framehop/issues/4
description: A compact unwind entry describes the finished frame, which a prologue has yet to build.
os: macos
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm:
      x86_64: |
        prologue:
          sub rsp, 24
          .cfi_def_cfa_offset 32
        body:
          nop
          add rsp, 24
          .cfi_def_cfa_offset 8
        epilogue:
          ret
      aarch64: |
        prologue:
          sub sp, sp, #32
          .cfi_def_cfa_offset 32
          stp x29, x30, [sp, #16]
          .cfi_offset x29, -16
          .cfi_offset x30, -8
          add x29, sp, #16
          .cfi_def_cfa x29, 16
        body:
          nop
          ldp x29, x30, [sp, #16]
          .cfi_def_cfa sp, 32
          .cfi_restore x29, x30
        epilogue:
          add sp, sp, #32
          .cfi_def_cfa_offset 0
          ret
only: f
all-registers: dwarf
expect:
  dwarf: exact
  framehop: exact
  compact-unwind:
    - { verdict: skipped, missing: caller, in: [prologue, epilogue], arch: aarch64, reason: x29 is the caller's. }
    - { verdict: wrong, extra: garbage, in: [prologue, epilogue], arch: x86_64, reason: The return address is sought 24 bytes too high. }
