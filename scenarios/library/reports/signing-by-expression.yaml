# https://github.com/bytecodealliance/wasmtime/issues/9290
description: >-
  Cranelift gives the signing state, register 34, a value by an expression. A walker that only counts
  the toggles leaves the signature in the return address.
arch: aarch64
engine: native
pac: true
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      paciasp
      .cfi_val_expression 34, lit1
      str x30, [sp, #-16]!
      .cfi_def_cfa_offset 16
      .cfi_offset x30, -16
      bl g
      ldr x30, [sp], #16
      .cfi_def_cfa_offset 0
      .cfi_restore x30
      autiasp
      .cfi_val_expression 34, lit0
      ret
  g: { kind: native-leaf, body: [work: 1] }
all-registers: dwarf
expect:
  dwarf: exact
