# https://github.com/dotnet/coreclr/pull/4019
extends: alloca-frame-pointer-broken.yaml
description: The frame pointer points at the saved one.
functions:
  f:
    asm: |
      prologue:
        push rbp; .seh_pushreg rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        mov rbp, rsp; .seh_setframe rbp, 0
        .cfi_def_cfa_register rbp
        .seh_endprologue
      body:
        sub rsp, 512
        mov edx, 64
        sub rsp, rdx
        call g
        lea rsp, [rbp]
        pop rbp
        .cfi_def_cfa rsp, 8
        .cfi_restore rbp
      return:
        ret
expect:
  frame-pointer:
    - { verdict: skipped, missing: caller, in: [prologue, return, g], reason: rbp is the caller's. }
