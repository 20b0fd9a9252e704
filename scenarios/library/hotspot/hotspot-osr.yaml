description: >-
  OSR pops an interpreted frame down to its sender's sp, with an adapter's arguments, and builds a
  compiled one there.
engine: hotspot-like
all-registers: dwarf
functions:
  main:  { body: [call: outer] }
  outer: { kind: c1, body: [call: hot, call: warm] }
  hot:   { kind: interpreted, params: 3, body: [repeat: { times: 2, body: [osr: c2, call: leaf] }] }
  warm:  { kind: interpreted, body: [osr: c1, call: leaf] }
  leaf:  { kind: c1, body: [work: 1] }
expect:
  dwarf: exact
  jit: [known, { verdict: declined, in: osr }]
