# https://github.com/llvm/llvm-project/issues/137802
# https://github.com/rust-minidump/rust-minidump/issues/605
description: >-
  The return address is declared signed one instruction early, and in a second function one late.
  Only an unwinder that authenticates fails at the first, and no built-in one does.
arch: aarch64
engine: native
pac: true
functions:
  main: { body: [call: a] }
  a: { body: [call: early, call: late] }
  early:
    asm: |
      .cfi_negate_ra_state
      paciasp
      nop
      autiasp
      .cfi_negate_ra_state
      ret
  late:
    asm: |
      paciasp
      .region undeclared
      nop
      .endregion
      .cfi_negate_ra_state
      autiasp
      .cfi_negate_ra_state
      ret
expect:
  dwarf:
    - { verdict: wrong, in: undeclared, extra: garbage, reason: The signature is left in the address. }
