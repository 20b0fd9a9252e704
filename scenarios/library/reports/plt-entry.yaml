# https://github.com/open-telemetry/opentelemetry-ebpf-profiler/pull/1253
description: >-
  A PLT entry has two stack depths, and one expression tells them apart by the low bits of the pc. A
  walker that needs a base register gives up, and a plain rsp+8 fails at the last jump.
arch: x86_64
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: stub] }
  stub:
    asm: |
      # rsp + 8 + (((rip & 15) >= 11) << 3)
      .cfi_def_cfa_expression breg rsp 8, breg rip 0, lit15, and, lit11, ge, lit3, shl, plus
      jmp [rip + slot]
      unbound:
        .byte 0x68; .long 1 # push 1, in its five-byte form
      pushed:
        jmp resolver
      slot: .quad unbound
  resolver:
    asm: |
      .cfi_def_cfa_offset 16
      add rsp, 8
      .cfi_def_cfa_offset 8
      jmp g
  g: { kind: native-leaf, body: [work: 1] }
expect:
  dwarf: exact
  framehop: exact
