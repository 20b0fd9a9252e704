# https://github.com/llvm/llvm-project/pull/112171
# https://github.com/ARM-software/abi-aa/pull/245
description: >-
  Signing with the pc has a call frame instruction of its own. A walker that does not know it can
  read no further in the entry. The emulator lacks the feature, so `pacm` does nothing.
arch: aarch64
engine: native
pac: true
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      hint #39 // pacm
      paciasp
      .cfi_negate_ra_state_with_pc
      str x30, [sp, #-16]!
      .cfi_def_cfa_offset 16
      .cfi_offset x30, -16
      bl g
      ldr x30, [sp], #16
      .cfi_def_cfa_offset 0
      .cfi_restore x30
      hint #39
      autiasp
      .cfi_negate_ra_state_with_pc
      ret
  g: { kind: native-leaf, body: [work: 1] }
all-registers: dwarf
expect:
  dwarf: exact
