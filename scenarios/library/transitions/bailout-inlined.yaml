description: >-
  One Ion frame with two inlined callees becomes three baseline frames, two stub frames and a
  rectifier frame.
functions:
  main:   { kind: native, body: [call: outer] }
  outer:  { kind: ion, body: [inline: middle, work: 1] }
  middle: { kind: ion, params: 1, body: [inline: { function: inner, args: 1 }, work: 1] }
  inner:  { kind: ion, params: 2, body: [work: 1, bailout, call: sin] }
  sin:    { kind: native, body: [work: 1] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
