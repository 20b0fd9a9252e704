# The thread tried this and found it not enough. It does not say why; the order of the entry
# trampoline's pair would explain it.
description: Reserving x29 gets the walk one frame further, and the root is still lost.
extends: arm64-frame-pointer-broken.yaml
override:
  frames:
    baseline-stub: { clobbers: null }
only: vm
expect:
  gecko: [{ verdict: skipped, missing: [run, main, _start] }]
  frame-pointer:
    - verdict: truncated
      in: unlinked
      reason: The first record that the walk meets is the entry trampoline's, which is reversed.
    - verdict: truncated
      missing: [inner, baseline-stub, outer, entry, activation, run, main, _start]
      reason: The walk finds the exit frame's address in `vm`'s record, and ends at the reversed one.
