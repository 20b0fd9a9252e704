description: A long Windows prologue is undone as far as it has run, whichever instruction that is.
os: windows
engine: native
functions:
  main: { body: [call: f] }
  f:
    asm:
      x86_64: |
        push rbp; .seh_pushreg rbp
        push r12; .seh_pushreg r12
        sub rsp, 1000; .seh_stackalloc 1000
        lea rbp, [rsp + 128]; .seh_setframe rbp, 128
        movaps [rsp + 48], xmm6; .seh_savexmm xmm6, 48
        mov [rsp + 32], rsi; .seh_savereg rsi, 32
        .seh_endprologue
        xor r12d, r12d
        xor esi, esi
        sub rsp, 64
        call g
        mov rsi, [rbp - 96]
        movaps xmm6, [rbp - 80]
        lea rsp, [rbp + 872]
        pop r12
        pop rbp
        ret
      aarch64: |
        stp x19, x20, [sp, #-80]!; .seh_save_r19r20_x 80
        stp x21, x22, [sp, #16]; .seh_save_next
        str x25, [sp, #32]; .seh_save_reg x25, 32
        str d8, [sp, #40]; .seh_save_freg d8, 40
        str x0, [sp, #48]; .seh_save_any_reg x0, 48
        mov x9, #0; .seh_nop
        stp x29, x30, [sp, #64]; .seh_save_fplr 64
        add x29, sp, #64; .seh_add_fp 64
        sub sp, sp, #65536; .seh_stackalloc 65536
        .seh_endprologue
        mov x19, #0
        mov x22, #0
        mov x25, #0
        sub sp, sp, #64
        bl g
        .seh_startepilogue
        sub sp, x29, #64; .seh_add_fp 64
        ldp x29, x30, [sp, #64]; .seh_save_fplr 64
        ldr d8, [sp, #40]; .seh_save_freg d8, 40
        ldr x25, [sp, #32]; .seh_save_reg x25, 32
        ldp x21, x22, [sp, #16]; .seh_save_next
        ldp x19, x20, [sp], #80; .seh_save_r19r20_x 80
        .seh_endepilogue
        ret
  g: { kind: native-leaf, body: [work: 1] }
registers: true
expect:
  windows: exact
