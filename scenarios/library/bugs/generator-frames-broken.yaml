# Bug 1642783. It models the symptom: the thread only guesses at this cause.
description: Resuming a generator does not store its frame, so its time lands on `next`.
extends: generator-frames-fixed.yaml
override:
  frames:
    baseline-interpreter: { resume: [] }
    baseline: { resume: [] }
expect:
  jit:
    - verdict: skipped
      in: baseline-interpreter
      missing: generator
      reason: The last profiling frame is still that of `next`, and its callee token names the script.
