# https://github.com/libunwind/libunwind/pull/800
# https://github.com/swiftlang/llvm-project/pull/8977
description: >-
  A signal interrupts a leaf, so its return address is only in the x30 that the kernel saved. The leaf
  and its caller have the same sp, which is no sign of a loop.
arch: aarch64
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      add x0, x0, #1
      interrupted:
        add x0, x0, #2
        ret
  handler: { body: [work: 1] }
signals: { at: interrupted, handler: handler }
all-registers: dwarf
expect:
  dwarf: exact
  framehop:
    - verdict: skipped
      under: f
      after: handler
      missing: f
      reason: It follows the kernel's frame record, which holds x30 but not the interrupted pc.
