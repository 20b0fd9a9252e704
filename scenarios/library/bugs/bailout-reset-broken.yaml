description: After a bailout, the last profiling frame is still the outermost, so the inner ones are lost.
extends: bailout-reset-fixed.yaml
override:
  bailout: { finish: [] }
expect:
  jit:
    - known
    - verdict: skipped
      in: baseline-interpreter
      missing: inner
      reason: The function that was inlined now has a frame, below the one at which the walk starts.
