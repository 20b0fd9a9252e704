description: >-
  Scripts leave by tail calls with more arguments and then fewer. Their caller takes sp back from its
  frame pointer.
functions:
  main:  { body: [call: outer] }
  outer: { kind: ion, body: [call: few, work: 1] }
  few:   { kind: ion, body: [tail-call: many] }
  many:  { kind: baseline, params: 4, body: [tail-call: last] }
  last:  { kind: ion, params: 1, body: [work: 1] }
override: { tables: true }
registers: true
expect: { jit: known, gecko: known, dwarf: exact }
