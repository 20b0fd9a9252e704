description: After a catch, the last profiling frame is still the dead frame that threw.
extends: catch-reset-fixed.yaml
override:
  exceptions: { catch: [set: { exit-frame: 0 }] }
expect:
  jit:
    - known
    - verdict: wrong
      in: catcher
      missing: none
      extra: catcher
      reason: The walk starts at the dead frame, which the pc names, so the catcher shows twice.
