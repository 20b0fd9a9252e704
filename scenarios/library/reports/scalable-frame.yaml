# https://github.com/libunwind/libunwind/pull/423
# https://github.com/llvm/llvm-project/pull/153565
description: >-
  A frame holds an SVE vector, so its CFA depends on VG, register 46. A walker with no value for that
  cannot apply the rule. Here VG is 2, and a plain `sub` stands for `addvl`.
arch: aarch64
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      str x30, [sp, #-16]!
      .cfi_def_cfa_offset 16
      .cfi_offset x30, -16
      sub sp, sp, #16
      # sp + 16 + 8 * VG
      .cfi_def_cfa_expression breg sp 16, bregx 46 0, lit8, mul, plus
      scaled:
        bl g
        add sp, sp, #16
        .cfi_def_cfa sp, 16
      released:
        ldr x30, [sp], #16
        .cfi_def_cfa_offset 0
        .cfi_restore x30
        ret
  g: { kind: native-leaf, body: [work: 1] }
all-registers: dwarf
expect:
  dwarf: exact
  framehop:
    - { verdict: skipped, missing: a, under: scaled, reason: "It has no VG, and falls back on the frame pointer." }
