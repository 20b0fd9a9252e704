# https://github.com/open-telemetry/opentelemetry-ebpf-profiler/pull/1382
# https://github.com/dotnet/runtime/pull/63598
description: >-
  A function ends with a call that never returns, so its return address is the first byte of the next
  table entry. A walker must look the caller up one byte back.
os: [linux, macos]
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm:
      x86_64: |
        .cfi_startproc
        sub rsp, 24
        .cfi_def_cfa_offset 32
        call die
        .cfi_endproc
        next:
        .cfi_startproc
        ret
        .cfi_endproc
      aarch64: |
        .cfi_startproc; .seh_proc
        stp x29, x30, [sp, #-16]!; .seh_save_fplr_x 16
        mov x29, sp; .seh_set_fp
        .cfi_def_cfa x29, 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        bl die
        .cfi_endproc; .seh_endproc
        next:
        .cfi_startproc
        ret
        .cfi_endproc
  # It leaves as longjmp would, straight to `a`.
  die:
    asm:
      x86_64: |
        nop
        mov rcx, [rsp + 32]
        add rsp, 40
        jmp rcx
      aarch64: |
        nop
        mov x16, x29
        ldr x17, [x16, #8]
        add sp, sp, #16
        ldr x29, [x16]
        ret x17
only: die
expect:
  linux: { dwarf: exact, framehop: exact }
  macos: { compact-unwind: exact, framehop: exact }
