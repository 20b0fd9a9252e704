description: >-
  The epilogue frees the frame before it moves the frame pointer. For one instruction that points below even
  the runtime's red zone.
extends: own-red-zone.yaml
functions:
  inner:
    asm: |
      entering:
      str x30, [sp, #-32]!
      stur x29, [sp, #-8]
      sub x29, sp, #8
      body:
      add sp, sp, #32
      freed:
      sub x29, sp, #8
      leaving:
      ret
expect:
  frame-pointer:
    - inherit
    - { verdict: truncated, in: freed, reason: The record lies 40 bytes below sp. }
