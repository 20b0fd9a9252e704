description: An activation is published before its fields are set, so the walk reads what the stack held.
extends: early-publication-fixed.yaml
override:
  frames:
    activation:
      enter:
        - set: { previous: profiling-activation }
        - set: { profiling-activation: activation }
        - set: { exit-frame: 0, last-profiling-frame: 0, last-profiling-call-site: 0 }
expect:
  jit:
    - known
    - verdict: truncated
      in: bookkeeping
      function: activation
      missing: outer
      reason: The last profiling frame is a dead function's local, and reading there ends the walk.
