description: >-
  A resume leaves the last call site in the baseline interpreter, so a generator in baseline code is
  reported in that tier while it calls out.
functions:
  main: { kind: native, body: [call: next] }
  next: { kind: baseline-interpreter, body: [resume: gen, resume: gen] }
  gen:  { kind: baseline, body: [yield, call: sin] }
  sin:  { kind: native-leaf, body: [work: 1] }
expect:
  jit: [known, { verdict: wrong, in: sin, missing: baseline, extra: baseline-interpreter }]
