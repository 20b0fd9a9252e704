description: Marks tell the oracle of a call made by hand, a changed return address and popped arguments.
engine: native
functions:
  main: { body: [call: f] }
  f:
    asm:
      x86_64: |
        push offset back
        .cfi_def_cfa_offset 16
        jmp jumped-to
        # A return address is looked up one byte back, so that byte needs the caller's row.
        .cfi_def_cfa_offset 8
        int3
        back:
          call detour
          ud2
        elsewhere:
          push 1
          .cfi_def_cfa_offset 16
          call pops
          .cfi_def_cfa_offset 8
          ret
      aarch64: |
        str x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x30, -16
        adr x30, back
        b jumped-to
        back:
          bl detour
          udf #0
        elsewhere:
          str xzr, [sp, #-16]!
          .cfi_def_cfa_offset 32
          bl pops
          .cfi_def_cfa_offset 16
          ldr x30, [sp], #16
          .cfi_def_cfa_offset 0
          .cfi_restore x30
          ret
  jumped-to:
    asm:
      x86_64: ".mark_push_frame f.back, 8; ret"
      aarch64: ".mark_push_frame f.back, 16; ret"
  detour:
    asm:
      x86_64: |
        mov qword ptr [rsp], offset f.elsewhere
        .mark_set_return_address f.elsewhere
        ret
      aarch64: |
        adr x30, f.elsewhere
        .mark_set_return_address f.elsewhere
        ret
  pops:
    asm:
      x86_64: |
        .mark_pops_arguments 8
        pop rcx
        .cfi_def_cfa_offset 0
        .cfi_register rip, rcx
        add rsp, 8
        .cfi_def_cfa_offset -8
        jmp rcx
      aarch64: |
        .mark_pops_arguments 16
        add sp, sp, #16
        .cfi_def_cfa_offset -16
        ret
sampler: [signal, copy]
all-registers: dwarf
expect:
  dwarf: exact
