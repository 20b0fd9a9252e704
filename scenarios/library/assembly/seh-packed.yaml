description: Canonical ARM64 frames, one for each value of a packed entry's CR field.
arch: aarch64
os: windows
engine: native
pac: true
functions:
  main: { body: [call: signed-record] }
  signed-record:
    asm: |
      pacibsp; .seh_pac_sign_lr
      stp x19, x20, [sp, #-48]!; .seh_save_r19r20_x 48
      str x21, [sp, #16]; .seh_save_reg x21, 16
      stp d8, d9, [sp, #24]; .seh_save_fregp d8, 24
      sub sp, sp, #1024; .seh_stackalloc 1024
      stp x29, x30, [sp]; .seh_save_fplr 0
      mov x29, sp; .seh_set_fp
      .seh_endprologue
      mov x21, #0
      bl record
      .seh_startepilogue
      ldp x29, x30, [sp]; .seh_save_fplr 0
      add sp, sp, #1024; .seh_stackalloc 1024
      ldp d8, d9, [sp, #24]; .seh_save_fregp d8, 24
      ldr x21, [sp, #16]; .seh_save_reg x21, 16
      ldp x19, x20, [sp], #48; .seh_save_r19r20_x 48
      autibsp; .seh_pac_sign_lr
      .seh_endepilogue
      ret
  record:
    asm: |
      stp x29, x30, [sp, #-16]!; .seh_save_fplr_x 16
      mov x29, sp; .seh_set_fp
      .seh_endprologue
      sub sp, sp, #32
      bl saved-link
      .seh_startepilogue
      mov sp, x29; .seh_set_fp
      ldp x29, x30, [sp], #16; .seh_save_fplr_x 16
      .seh_endepilogue
      ret
  saved-link:
    asm: |
      stp x19, x20, [sp, #-32]!; .seh_save_r19r20_x 32
      stp x21, x30, [sp, #16]; .seh_save_lrpair x21, 16
      sub sp, sp, #4080; .seh_stackalloc 4080
      sub sp, sp, #32; .seh_stackalloc 32
      .seh_endprologue
      mov x20, #0
      bl unsaved-link
      .seh_startepilogue
      add sp, sp, #32; .seh_stackalloc 32
      add sp, sp, #4080; .seh_stackalloc 4080
      ldp x21, x30, [sp, #16]; .seh_save_lrpair x21, 16
      ldp x19, x20, [sp], #32; .seh_save_r19r20_x 32
      .seh_endepilogue
      ret
  unsaved-link:
    asm: |
      str x19, [sp, #-16]!; .seh_save_reg_x x19, 16
      .seh_endprologue
      mov x19, #1
      .seh_startepilogue
      ldr x19, [sp], #16; .seh_save_reg_x x19, 16
      .seh_endepilogue
      ret
registers: true
expect:
  windows: exact
