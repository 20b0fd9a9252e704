# https://github.com/EpicGames/raddebugger/pull/206
description: >-
  A chained record's parent follows its codes, at two bytes a slot and padded to an even count. A
  reader that gets either wrong is still right for a fragment with no codes.
arch: x86_64
os: windows
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f:
    asm: |
      push rbx; .seh_pushreg rbx
      sub rsp, 0x80010; .seh_stackalloc 0x80010
      .seh_endprologue
      two_slots:
        .seh_startchained
        mov [rsp + 32], rsi; .seh_savereg rsi, 32
        .seh_endprologue
        xor esi, esi
        call g
        mov rsi, [rsp + 32]
        .seh_endchained
      three_slots:
        .seh_startchained
        mov [rsp + 0x80000], rdi; .seh_savereg rdi, 0x80000
        .seh_endprologue
        xor edi, edi
        call g
        mov rdi, [rsp + 0x80000]
        .seh_endchained
      no_slots:
        nop
        add rsp, 0x80010
        pop rbx
        ret
  g: { kind: native-leaf, body: [work: 1] }
registers: true
expect:
  windows: exact
  framehop:
    - verdict: skipped
      missing: a
      under: three_slots
      reason: >-
        pe-unwind-info 0.6.1 does not skip the padding after an odd count of slots, and framehop
        falls back on the frame pointer.
