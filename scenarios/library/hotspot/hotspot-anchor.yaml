description: Java and C++ call each other three deep. Each call stub saves the anchor of the activation before it.
engine: hotspot-like
all-registers: dwarf
functions:
  main:    { body: [call: outer] }
  outer:   { kind: c2, body: [call: sort, work: 1] }
  sort:    { body: [call: compare, work: 1, call: hash] }
  compare: { kind: interpreted, params: 2, body: [call: length, work: 1] }
  length:  { kind: native-no-fp, body: [call: hash, work: 1] }
  hash:    { kind: c1, body: [call: clock, work: 1] }
  clock:   { kind: native-leaf, body: [work: 1] }
expect:
  dwarf: exact
  jit: [known, { verdict: declined, in: call-stub }]
