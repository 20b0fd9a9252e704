description: >-
  Ion code from before the profiler started throws. The last call site still points at its dummy
  entry, so the activation counts as empty while the frame that caught the exception calls out.
functions:
  main:    { kind: native, body: [call: catcher] }
  catcher: { kind: baseline, body: [try: { body: [call: old], catch: [call: sin] }] }
  old:     { kind: ion, body: [start-profiler, throw] }
  sin:     { kind: native-leaf, body: [work: 1] }
expect:
  jit: [known, { verdict: truncated, in: sin, missing: catcher }]
