description: >-
  Ion code from before the profiler started bails out, and the script moves up to baseline code. The last
  call site points at the dummy entry all the way, so the activation's owner shows in the OSR glue.
functions:
  main: { kind: native, body: [call: old] }
  old:  { kind: ion, body: [start-profiler, call: sin, bailout, osr: baseline, call: cos] }
  sin:  { kind: native-leaf, body: [work: 1] }
  cos:  { kind: native-leaf, body: [work: 1] }
expect:
  jit: known
  gecko: [known, { verdict: wrong, arch: x86_64, function: osr, missing: none, extra: activation }]
