description: With x29 as the JIT's frame register, a stub frame's stub pointer is read as a return address.
extends: arm64-frame-pointer-entry-record.yaml
override:
  registers: { frame: x29 }
expect:
  frame-pointer:
    - verdict: wrong
      missing: [exit, inner, baseline-stub, outer]
      extra: garbage
      reason: A stub frame has its stub pointer between the saved x29 and the return address.
