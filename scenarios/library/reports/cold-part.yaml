# https://github.com/llvm/llvm-project/issues/155334
# https://github.com/llvm/llvm-project/pull/111409
description: >-
  A function's cold part has an FDE of its own, which starts with the frame built. A walker that
  merges the two ranges unwinds it as if it were the entry.
arch: x86_64
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      push rbx
      .cfi_def_cfa_offset 16
      .cfi_offset rbx, -16
      sub rsp, 16
      .cfi_def_cfa_offset 32
      or ebx, -1
      jnz f.cold
      back:
        add rsp, 16
        .cfi_def_cfa_offset 16
        pop rbx
        .cfi_def_cfa_offset 8
        ret
  f.cold:
    asm: |
      .cfi_def_cfa_offset 32
      .cfi_offset rbx, -16
      nop
      call g
      jmp f.back
  g: { kind: native-leaf, body: [work: 1] }
registers: true
all-registers: dwarf
expect:
  dwarf: exact
