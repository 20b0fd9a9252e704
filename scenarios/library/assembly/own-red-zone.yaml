description: >-
  As in Go on arm64, each frame record lies 8 bytes below sp. The runtime keeps signals off that word,
  so a walk from the body is whole.
engine: native
arch: aarch64
override: { red-zone: 8 }
sampler: [signal, copy]
functions:
  main: { body: [call: outer] }
  outer:
    asm: |
      str x30, [sp, #-16]!
      stur x29, [sp, #-8]
      sub x29, sp, #8
      bl inner
      ldp x29, x30, [sp, #-8]
      add sp, sp, #16
      ret
  inner:
    asm: |
      entering:
      str x30, [sp, #-32]!
      stur x29, [sp, #-8]
      sub x29, sp, #8
      body:
      nop
      ldur x29, [sp, #-8]
      leaving:
      add sp, sp, #32
      ret
only: inner
expect:
  frame-pointer:
    - verdict: skipped
      in: [entering, leaving]
      missing: outer
      reason: The frame pointer is the caller's.
