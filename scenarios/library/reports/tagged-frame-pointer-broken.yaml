# https://github.com/swiftlang/swift/pull/38290
# https://github.com/swiftlang/swift/pull/39935
description: >-
  An async function marks its frame by setting bit 60 of the frame pointer that it saves. A walker that
  does not clear the bit has no address for the caller's frame.
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm:
      x86_64: |
        untagged:
          bts rbp, 60
        tagged:
          push rbp
          .cfi_def_cfa_offset 16
          .cfi_offset rbp, -16
          mov rbp, rsp
          nop
          pop rbp
          .cfi_def_cfa_offset 8
          .cfi_restore rbp
          btr rbp, 60
        cleared:
          ret
      aarch64: |
        untagged:
          orr x29, x29, #0x1000000000000000
        tagged:
          stp x29, x30, [sp, #-16]!
          .cfi_def_cfa_offset 16
          .cfi_offset x29, -16
          .cfi_offset x30, -8
          mov x29, sp
          nop
          ldp x29, x30, [sp], #16
          .cfi_def_cfa_offset 0
          .cfi_restore x29
          .cfi_restore x30
          and x29, x29, #0xefffffffffffffff
        cleared:
          ret
only: f
expect:
  dwarf:
    - { verdict: truncated, in: tagged, missing: [main, _start], reason: The caller's CFA counts from the tagged pointer. }
  frame-pointer:
    - { verdict: skipped, missing: caller, in: [untagged, cleared], reason: The frame pointer is the caller's. }
    - { verdict: truncated, in: tagged, reason: The tagged pointer is not in the stack. }
