description: The walker reads a leaf's return address from [sp], as on x64, although it is in x30.
extends: windows-arm64-fixed.yaml
unwinders:
  windows: { leaf: stack }
only: hash
expect:
  gecko:
    - verdict: wrong
      missing: [layout, events, main, _start]
      extra: garbage
      reason: The word at the stack pointer belongs to the caller's frame.
