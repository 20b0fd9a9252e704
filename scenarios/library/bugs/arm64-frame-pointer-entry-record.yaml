description: With x29 reserved and the entry trampoline's pair in order, the walk jumps the JIT's frames.
extends: arm64-frame-pointer-half-fix.yaml
override:
  frames:
    entry:
      slots: [return-address, saved-fp, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, reserved: 10]
      frame-pointer: saved-fp
expect:
  gecko: exact
  frame-pointer:
    - verdict: skipped
      missing: [exit, inner, baseline-stub, outer, entry]
      reason: No JIT frame is linked through x29, which still points at the entry trampoline's record.
