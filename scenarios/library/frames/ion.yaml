description: Ion frames, which call each other directly and C++ through an exit frame.
functions:
  main:  { kind: native, body: [call: outer] }
  outer: { kind: ion, params: 1, body: [work: 1, call: inner] }
  inner: { kind: ion, params: 2, body: [call: sin] }
  sin:   { kind: native, params: 1, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known, frame-pointer: known }
