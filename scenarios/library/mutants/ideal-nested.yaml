description: >-
  Three activations, so that a walk needs each one's link to the last, and its exit frame.
engine: ideal
registers: true
functions:
  main:   { kind: native, body: [call: { function: outer, args: 0 }] }
  outer:  { kind: baseline, params: 1, body: [call: sort, work: 1] }
  sort:   { kind: native, body: [call: middle, label: { name: Sort, body: [call: inner] }] }
  middle: { kind: ion, body: [call: { function: length, as: accessor }] }
  length: { kind: native, body: [call: inner] }
  inner:  { kind: baseline-interpreter, body: [call: last] }
  last:   { kind: baseline-interpreter, body: [work: 1] }
expect: { jit: exact, gecko: exact, dwarf: exact }
