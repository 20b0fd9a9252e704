# https://github.com/llvm/llvm-project/issues/220720
extends: separated-cfi-broken.yaml
description: Each directive stays with its instruction.
functions:
  merged:
    asm: |
      push rbx
      .cfi_def_cfa_offset 16
      .cfi_offset rbx, -16
      sub rsp, 16
      .cfi_def_cfa_offset 32
      mov ebx, edi
      call g
      add rsp, 16
      .cfi_def_cfa_offset 16
      test ebx, ebx
      jz 1f
      pop rbx
      .cfi_def_cfa_offset 8
      jmp g
      1: .cfi_def_cfa_offset 16
      pop rbx
      .cfi_def_cfa_offset 8
      jmp g
  argument:
    asm: |
      push 0x1111
      .cfi_adjust_cfa_offset 8
      mov rdi, rsi
      call g
      add rsp, 8
      .cfi_adjust_cfa_offset -8
      ret
all-registers: dwarf
expect:
  dwarf: exact
