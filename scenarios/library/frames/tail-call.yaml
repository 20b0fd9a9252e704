description: Tail calls out of a frame, out of a leaf, and into JIT code.
functions:
  main:   { kind: native, body: [call: first] }
  first:  { kind: native, body: [work: 1, tail-call: second] }
  second: { kind: native-leaf, params: 2, body: [tail-call: third] }
  third:  { kind: native-no-fp, params: 1, body: [tail-call: script] }
  script: { kind: ion, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known, frame-pointer: known }
