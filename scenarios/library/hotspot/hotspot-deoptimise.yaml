description: >-
  A compiled frame becomes two interpreted ones, with C++ called before and after. A later call finds
  the method in the interpreter.
engine: hotspot-like
all-registers: dwarf
functions:
  main:   { body: [call: outer] }
  outer:  { kind: c2, body: [call: hot, call: hot, call: trap] }
  hot:    { kind: c2, params: 3, body: [inline: helper, work: 1] }
  helper: { kind: c2, params: 1, body: [call: load] }
  load:   { body: [invalidate: hot] }
  trap:   { kind: c1, params: 1, body: [inline: cold] }
  cold:   { kind: c1, body: [work: 1, bailout] }
expect:
  dwarf: exact
  jit: [known, { verdict: declined, under: runtime::bailout }]
