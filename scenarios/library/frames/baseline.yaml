description: Baseline frames, and the stub frames through which they call scripts and C++.
functions:
  main:  { kind: native, body: [call: outer] }
  outer: { kind: baseline, params: 1, body: [work: 1, call: inner] }
  inner: { kind: baseline, params: 2, body: [call: sin] }
  sin:   { kind: native, params: 1, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known, frame-pointer: known }
