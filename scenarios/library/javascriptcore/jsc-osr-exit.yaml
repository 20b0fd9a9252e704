description: >-
  A script climbs from LLInt to the DFG. Its OSR exit builds a frame for an inlined call that lacks an
  argument.
engine: javascriptcore-like
all-registers: dwarf
functions:
  main:   { body: [call: hot] }
  hot:    { kind: llint, body: [osr: baseline, call: leaf, osr: dfg, inline: helper, inline: { function: cold, args: 0 }, call: leaf] }
  helper: { kind: dfg, body: [call: leaf] }
  cold:   { kind: dfg, params: 3, body: [bailout, call: leaf] }
  leaf:   { body: [work: 1] }
expect:
  dwarf: exact
  jit: [known, { verdict: wrong, in: bailout, extra: helper }]
