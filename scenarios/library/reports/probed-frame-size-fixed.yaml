# https://github.com/rust-lang/rust/issues/74640
extends: probed-frame-size-broken.yaml
description: The entry escapes to DWARF, since the prologue has no `sub rsp, imm32` to point at.
functions:
  f:
    asm: |
      mov eax, 8200
      call probe
      sub rsp, rax
      .cfi_def_cfa_offset 8208
      call g
      add rsp, 8200
      .cfi_def_cfa_offset 8
      ret
expect:
  compact-unwind: exact
