description: One Windows function leaves by a return, by a direct tail call and by an indirect one.
os: windows
engine: native
functions:
  main: { body: [call: by-return, call: by-jump, call: by-register] }
  by-return: { asm: { x86_64: "mov ecx, 0; jmp f", aarch64: "mov x0, #0; b f" } }
  by-jump: { asm: { x86_64: "mov ecx, 1; jmp f", aarch64: "mov x0, #1; b f" } }
  by-register: { asm: { x86_64: "mov ecx, 2; jmp f", aarch64: "mov x0, #2; b f" } }
  f:
    asm:
      x86_64: |
        push rbx; .seh_pushreg rbx
        sub rsp, 32; .seh_stackalloc 32
        .seh_endprologue
        mov ebx, ecx
        call g
        cmp ebx, 1
        je direct
        ja indirect
        add rsp, 32
        pop rbx
        ret
        direct:
          add rsp, 32
          pop rbx
          jmp g
        indirect:
          lea rax, [rip + g]
          add rsp, 32
          pop rbx
          .byte 0x48, 0xff, 0xe0 # jmp rax, with the REX.W prefix that makes it a tail call
      aarch64: |
        stp x29, x30, [sp, #-32]!; .seh_save_fplr_x 32
        str x19, [sp, #16]; .seh_save_reg x19, 16
        .seh_endprologue
        mov x19, x0
        bl g
        cmp x19, #1
        b.eq direct
        b.hi indirect
        .seh_startepilogue
        ldr x19, [sp, #16]; .seh_save_reg x19, 16
        ldp x29, x30, [sp], #32; .seh_save_fplr_x 32
        .seh_endepilogue
        ret
        direct:
          ldr x19, [sp, #16]
          .seh_startepilogue
          ldp x29, x30, [sp], #32; .seh_save_fplr_x 32
          .seh_endepilogue
          b g
        indirect:
          .seh_startepilogue
          ldr x19, [sp, #16]; .seh_save_reg x19, 16
          ldp x29, x30, [sp]; .seh_save_fplr 0
          adr x16, g; .seh_nop
          add sp, sp, #32; .seh_stackalloc 32
          .seh_endepilogue
          br x16
  g: { kind: native-leaf, body: [work: 1] }
registers: true
expect:
  windows: exact
