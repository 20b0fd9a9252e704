# https://github.com/llvm/llvm-project/issues/63598
# https://github.com/bytecodealliance/wasmtime/pull/2710
description: The CFA stays tied to x29 after the epilogue has reloaded it.
arch: aarch64
engine: native
pac: true
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      paciasp
      .cfi_negate_ra_state
      stp x29, x30, [sp, #-16]!
      .cfi_def_cfa_offset 16
      .cfi_offset x29, -16
      .cfi_offset x30, -8
      mov x29, sp
      .cfi_def_cfa_register x29
      bl g
      ldp x29, x30, [sp], #16
      reloaded:
        autiasp
        ret
  g: { kind: native-leaf, body: [work: 1] }
expect:
  dwarf:
    - { verdict: skipped, missing: caller, in: reloaded, reason: The caller's record is taken for this one. }
