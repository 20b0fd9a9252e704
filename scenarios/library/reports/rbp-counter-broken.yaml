# https://github.com/openssl/openssl/issues/31504
description: An AES routine anchors its frame in rax and counts its rounds in rbp.
arch: x86_64
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      prologue:
        mov rax, rsp
        .cfi_def_cfa_register rax
        push rbp
        .cfi_offset rbp, -16
        and rsp, -64
        mov ebp, 10
      rounds:
        dec ebp
        jnz rounds
        mov rbp, [rax - 8]
        .cfi_restore rbp
      epilogue:
        mov rsp, rax
        .cfi_def_cfa_register rsp
        ret
only: f
expect:
  dwarf: exact
  frame-pointer:
    - { verdict: skipped, missing: caller, in: [prologue, epilogue], reason: rbp is the caller's. }
    - { verdict: truncated, in: rounds, reason: rbp is no address. }
