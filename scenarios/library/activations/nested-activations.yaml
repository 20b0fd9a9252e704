description: >-
  Three activations, with C++ between them. The older ones are walked from their exit frames.
functions:
  main:     { kind: native, body: [call: first] }
  first:    { kind: baseline, body: [call: sort] }
  sort:     { kind: native, body: [call: second] }
  second:   { kind: ion, body: [call: dispatch, work: 1] }
  dispatch: { kind: native, body: [call: third] }
  third:    { kind: baseline, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known, frame-pointer: known }
