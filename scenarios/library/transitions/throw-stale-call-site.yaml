description: >-
  A catch leaves the last call site in the baseline interpreter, so the baseline frame that caught the
  exception is reported in that tier while it calls out.
functions:
  main:    { kind: native, body: [call: catcher] }
  catcher: { kind: baseline, body: [try: { body: [call: thrower], catch: [call: sin] }] }
  thrower: { kind: baseline-interpreter, body: [call: helper, throw] }
  helper:  { kind: baseline, body: [work: 1] }
  sin:     { kind: native-leaf, body: [work: 1] }
expect:
  jit: [known, { verdict: wrong, in: sin, missing: catcher, extra: baseline-interpreter }]
