# https://github.com/rust-lang/rust/issues/74640
# https://github.com/eclipse-openj9/openj9/pull/23208
description: >-
  A compact entry for a large frame says where in the code its size is. With a stack probe in the
  prologue, other bytes are there.
arch: x86_64
os: macos
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      # Frameless, with the size 3 bytes in, as for `sub rsp, imm32`, plus one slot.
      .compact_unwind 0x03032000
      prologue:
        mov eax, 8200
        call probe
        sub rsp, rax
        .cfi_def_cfa_offset 8208
      body:
        call g
        add rsp, 8200
        .cfi_def_cfa_offset 8
      epilogue:
        ret
  probe: { asm: ret }
  g: { kind: native-leaf, body: [work: 1] }
only: [f, g]
expect:
  dwarf: exact
  compact-unwind:
    - { verdict: truncated, in: [prologue, epilogue], function: f, reason: The format has one rule per function. }
    - { verdict: truncated, in: [body, g], reason: "The size is read from the bytes of `mov` and `call`." }
