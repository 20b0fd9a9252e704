description: Baseline calls Ion with too few arguments, and Ion calls out to C++.
functions:
  main:  { kind: native,   body: [call: outer] }
  outer: { kind: baseline, body: [work: 2, call: { function: inner, args: 1 }] }
  inner: { kind: ion, params: 3, body: [call: sin] }
  sin:   { kind: native,   body: [work: 3] }
override: { tables: true }
unwinders:
  gecko-fp: { use: gecko, native: frame-pointer }
expect:
  dwarf: exact
  jit: known
  gecko-fp: known
  frame-pointer: known
