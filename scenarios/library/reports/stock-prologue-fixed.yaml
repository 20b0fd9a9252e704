# https://github.com/python/cpython/pull/146071
extends: stock-prologue-broken.yaml
description: The table describes the shim's frame from the first byte.
functions:
  jitted:
    asm: |
      .cfi_def_cfa rbp, 16
      .cfi_offset rbp, -16
      nop; nop; nop; nop
      leave
      .cfi_def_cfa rsp, 8
      ret
expect:
  dwarf: exact
