# https://github.com/llvm/llvm-project/pull/137795
extends: signing-row-broken.yaml
description: The declaration follows the instruction that signs.
functions:
  early: &declared
    asm: |
      paciasp
      .cfi_negate_ra_state
      nop
      autiasp
      .cfi_negate_ra_state
      ret
  late: *declared
expect:
  dwarf: exact
