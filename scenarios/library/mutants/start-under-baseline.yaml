description: >-
  The profiler starts under baseline code, which has a true entry in the code table. The first sample
  already has the frame.
functions:
  main: { kind: native, body: [call: old] }
  old:  { kind: baseline, body: [start-profiler, work: 1] }
expect: { jit: known }
