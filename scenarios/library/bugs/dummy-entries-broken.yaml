description: Without dummy entries, a frame from before the profiler started fails the walker's assertion.
extends: dummy-entries-fixed.yaml
override:
  frames:
    ion: { code-table-when-off: none }
expect:
  jit:
    - known
    - verdict: crashed
      under: old
      in: [new, exit-stub]
      reason: The return address into `old` is not in the code table.
