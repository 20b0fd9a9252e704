description: >-
  Ion code from before the profiler started bails out. The last call site still points at its dummy
  entry, so the activation counts as empty while the baseline interpreter calls out.
functions:
  main: { kind: native, body: [call: old] }
  old:  { kind: ion, body: [start-profiler, call: sin, bailout, call: sin] }
  sin:  { kind: native-leaf, body: [work: 1] }
expect:
  jit: [known, { verdict: truncated, in: sin, under: baseline-stub, missing: old }]
