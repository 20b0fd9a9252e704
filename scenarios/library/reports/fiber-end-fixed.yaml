# https://github.com/tarantool/tarantool/pull/6889
# https://github.com/dlang/druntime/pull/2308
extends: fiber-end-broken.yaml
description: The first function's return address is undefined, which ends the walk.
functions:
  start:
    asm:
      x86_64: |
        .cfi_undefined rip
        sub rsp, 8
        .cfi_def_cfa_offset 16
        call body
        jmp enter.finished
      aarch64: |
        .cfi_undefined x30
        str x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        bl body
        b enter.finished
expect:
  dwarf: exact
