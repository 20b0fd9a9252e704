# https://github.com/libunwind/libunwind/pull/1059
description: >-
  A signal arrives at the first byte of a table entry, which follows one that ends with a frame built.
  The interrupted pc is no return address, so a walker must not look it up one byte back.
engine: native
functions:
  main: { body: [call: before, call: a] }
  a: { body: [call: f] }
  # It ends with a cold block, and its length leaves no gap before `f`.
  before:
    asm:
      x86_64: |
        sub rsp, 24
        .cfi_def_cfa_offset 32
        jmp 2f
        1: add rsp, 24
        .cfi_def_cfa_offset 8
        ret
        .cfi_def_cfa_offset 32
        2: nop; nop; nop
        jmp 1b
      aarch64: |
        str x30, [sp, #-32]!
        .cfi_def_cfa_offset 32
        .cfi_offset x30, -32
        b 2f
        .cfi_remember_state
        1: ldr x30, [sp], #32
        .cfi_def_cfa_offset 0
        .cfi_restore x30
        ret
        .cfi_restore_state
        2: nop; nop; nop
        b 1b
  f: { asm: "nop; ret" }
  handler: { body: [work: 1] }
signals: { at: f, handler: handler }
all-registers: dwarf
expect:
  dwarf: exact
  framehop:
    - verdict: skipped
      under: f
      after: handler
      missing: { x86_64: [f, a], aarch64: f }
      reason: It follows the frame pointer past the signal frame, and never reads the interrupted pc.
