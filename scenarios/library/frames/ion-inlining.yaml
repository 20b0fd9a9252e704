description: One Ion frame that holds three scripts, and calls out from each depth.
functions:
  main:   { kind: native, body: [call: outer] }
  outer:  { kind: ion, body: [inline: middle, call: sin] }
  middle: { kind: ion, params: 1, body: [inline: inner, call: other] }
  inner:  { kind: ion, params: 2, body: [work: 2, call: sin] }
  other:  { kind: ion, body: [work: 1] }
  sin:    { kind: native, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known }
