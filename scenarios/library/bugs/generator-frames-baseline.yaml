description: Without the store, a generator in baseline code takes the place of `next`.
extends: generator-frames-broken.yaml
functions:
  generator: { kind: baseline, body: [work: 4, yield, work: 4] }
only: generator
expect:
  jit:
    - verdict: skipped
      missing: next
      reason: A pc in baseline code names the last profiling frame, whichever script's that is.
