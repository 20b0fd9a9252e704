# https://github.com/llvm/llvm-project/issues/220720
description: The compiler moves an instruction and leaves its CFI behind, in two ways.
arch: x86_64
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: first-exit, call: second-exit, call: argument] }
  first-exit: { asm: "mov edi, 1; jmp merged" }
  second-exit: { asm: "xor edi, edi; jmp merged" }
  # The stack release that began both exits is merged above the branch.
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
      .region too-high
      test ebx, ebx
      jz 1f
      .endregion
      .cfi_def_cfa_offset 16
      pop rbx
      .cfi_def_cfa_offset 8
      jmp g
      1: .cfi_def_cfa_offset 16
      pop rbx
      .cfi_def_cfa_offset 8
      jmp g
  # A register copy lands between the push of an argument and its directive.
  argument:
    asm: |
      push 0x1111
      .region too-low
      mov rdi, rsi
      .endregion
      .cfi_adjust_cfa_offset 8
      call g
      add rsp, 8
      .cfi_adjust_cfa_offset -8
      ret
  g: { kind: native-leaf, body: [work: 1] }
all-registers: dwarf
expect:
  dwarf:
    - { verdict: wrong, in: too-high, extra: garbage, reason: The CFA is 16 too high. }
    - { verdict: wrong, in: too-low, extra: garbage, reason: The CFA is 8 too low. }
