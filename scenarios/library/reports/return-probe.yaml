# https://github.com/google/orbit/pull/299
# https://github.com/dvc94ch/cargo-trace/issues/19
description: >-
  A return probe swaps a function's return address for a pad with no table, and keeps the real one to
  itself. Only a walker that is told of the probe can go on.
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  # r11 and x17 stand for the probe's own record. The audit refuses a `ret` to the pad, so it is a jump.
  f:
    asm:
      x86_64: |
        mov r11, [rsp]
        mov qword ptr [rsp], offset pad.entry
        probed:
          nop
          pop rcx
          .cfi_def_cfa_offset 0
          .cfi_register rip, rcx
          jmp rcx
      aarch64: |
        mov x17, x30
        adr x30, pad.entry
        probed:
          nop
          br x30
  # The `nop` gives its name to a return address, which is looked up one byte back.
  pad:
    tables: false
    asm:
      x86_64: "nop; entry: jmp r11"
      aarch64: "nop; entry: br x17"
expect:
  dwarf:
    - { verdict: wrong, in: probed, extra: pad, reason: The pad's address stands where the caller's was. }
    - { verdict: truncated, in: pad, reason: The pad has no table. }
