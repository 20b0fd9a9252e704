# Bug 1513088. It models the symptom: the thread never establishes the cause.
description: On arm64 Windows the profiler walks frame pointers, and a stack is labels and one native frame.
extends: windows-arm64-fixed.yaml
unwinders:
  gecko: { native: frame-pointer }
expect:
  gecko:
    - verdict: skipped
      under: layout
      missing: [layout, events, main, _start]
      reason: x29 is not a frame pointer, so the walk ends at the sampled pc.
    - verdict: [skipped, truncated]
      in: unlinked
      function: [main, events]
      missing: native
      reason: Until a function has linked its frame record, the walk passes over its caller.
