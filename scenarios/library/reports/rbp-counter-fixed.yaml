# https://github.com/openssl/openssl/issues/31504
extends: rbp-counter-broken.yaml
description: The routine makes a frame record, and counts in a scratch register.
functions:
  f:
    asm: |
      prologue:
        push rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        mov rbp, rsp
        .cfi_def_cfa_register rbp
      body:
        and rsp, -64
        mov ecx, 10
      rounds:
        dec ecx
        jnz rounds
        leave
        .cfi_def_cfa rsp, 8
        .cfi_restore rbp
      epilogue:
        ret
sampler: [signal, copy]
all-registers: dwarf
expect:
  frame-pointer:
    - { verdict: skipped, missing: caller, in: [prologue, epilogue], reason: rbp is the caller's. }
