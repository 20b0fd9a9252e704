description: >-
  Code is freed, and a function of another tier with a larger frame takes its address. An unwinder
  that remembers the old rules goes wrong.
functions:
  main: { kind: native, body: [call: old, discard: old, call: new] }
  old:  { kind: ion, body: [work: 1, call: sin] }
  new:  { kind: baseline, reuses: old, body: [call: sin, work: 1] }
  sin:  { kind: native, body: [work: 1] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
