description: >-
  A script that has bailed out of code with a dummy entry resumes a generator. The last call site still
  points at that entry, so the activation counts as empty while the generator calls out.
functions:
  main: { kind: native, body: [call: old] }
  old:  { kind: ion, body: [start-profiler, call: sin, bailout, resume: gen] }
  gen:  { kind: baseline, body: [call: cos, yield] }
  sin:  { kind: native-leaf, body: [work: 1] }
  cos:  { kind: native-leaf, body: [work: 1] }
expect:
  jit: [known, { verdict: truncated, in: cos, missing: [gen, old] }]
  gecko: known
