description: >-
  Windows takes a function with no entry for a leaf. That is right for one that leaves the stack and
  the link register alone, and wrong for one that does not.
os: windows
engine: native
functions:
  main: { body: [call: leaf, call: impostor] }
  leaf: { asm: "nop; ret" }
  impostor:
    asm:
      x86_64: |
        push 0x1111
        .region displaced
        pop rax
        .endregion
        ret
      aarch64: |
        mov x9, x30
        mov x30, #0x1111
        .region displaced
        mov x30, x9
        .endregion
        ret
registers: true
expect:
  windows:
    - { verdict: wrong, in: displaced, extra: garbage, reason: The return address is not where a leaf's is. }
