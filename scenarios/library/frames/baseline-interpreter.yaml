description: Two scripts in the one body of code that the baseline interpreter has for all.
functions:
  main:  { kind: native, body: [call: outer] }
  outer: { kind: baseline-interpreter, params: 1, body: [work: 1, call: inner] }
  inner: { kind: baseline-interpreter, params: 2, body: [repeat: { times: 2, body: [work: 1] }] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known, frame-pointer: known }
