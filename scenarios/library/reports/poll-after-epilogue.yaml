# https://github.com/open-telemetry/opentelemetry-ebpf-profiler/issues/136
# https://github.com/async-profiler/async-profiler/issues/1444
description: >-
  A method polls for a safepoint after releasing its frame. A walker that adds the frame's fixed size
  to sp goes wrong from the pop to the return.
arch: x86_64
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      push rbp
      .cfi_adjust_cfa_offset 8
      .cfi_offset rbp, -16
      sub rsp, 48
      .cfi_adjust_cfa_offset 48
      lea rdx, [rip + polling_page]
      add rsp, 48
      .cfi_adjust_cfa_offset -48
      released:
        pop rbp
        .cfi_adjust_cfa_offset -8
        .cfi_restore rbp
        mov rax, [rdx]
        test [rax], eax
        ret
      polling_page: .quad polling_page
registers: true
sampler: [signal, copy]
all-registers: dwarf
expect:
  dwarf: exact
