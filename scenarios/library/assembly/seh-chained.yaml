description: Registers are saved late, in Windows fragments that nest two deep.
os: windows
engine: native
functions:
  main: { body: [call: f] }
  f:
    asm:
      x86_64: |
        push rbp; .seh_pushreg rbp
        sub rsp, 48; .seh_stackalloc 48
        lea rbp, [rsp + 32]; .seh_setframe rbp, 32
        .seh_endprologue
        .seh_startchained
          mov [rbp], rbx; .seh_savereg rbx, 32
          .seh_endprologue
          xor ebx, ebx
          .seh_startchained
            mov [rbp + 8], rdi; .seh_savereg rdi, 40
            .seh_endprologue
            xor edi, edi
            sub rsp, 16
            call g
            mov rdi, [rbp + 8]
          .seh_endchained
          mov rbx, [rbp]
        .seh_endchained
        lea rsp, [rbp + 16]
        pop rbp
        ret
      aarch64: |
        stp x29, x30, [sp, #-32]!; .seh_save_fplr_x 32
        mov x29, sp; .seh_set_fp
        .seh_endprologue
        .seh_startchained
          str x19, [sp, #16]; .seh_save_reg x19, 16
          .seh_endprologue
          mov x19, #0
          .seh_startchained
            str x20, [sp, #24]; .seh_save_reg x20, 24
            .seh_endprologue
            mov x20, #0
            bl g
            ldr x20, [sp, #24]
          .seh_endchained
          ldr x19, [sp, #16]
        .seh_endchained
        // Having no codes of its own, this fragment is packed.
        bl g
        .seh_startchained
          .seh_startepilogue
          ldp x29, x30, [sp], #32; .seh_save_fplr_x 32
          .seh_endepilogue
          ret
  g: { kind: native-leaf, body: [work: 1] }
registers: true
expect:
  windows: exact
