description: >-
  With too few arguments the frame slides down, and the caller takes sp back from its frame pointer.
  The walk stays exact in the fix-up.
engine: javascriptcore-like
all-registers: dwarf
functions:
  main:  { body: [call: outer] }
  outer: { kind: baseline, body: [call: { function: inner, args: 1 }, call: { function: hot, args: 0 }] }
  inner: { kind: llint, params: 4, body: [call: { function: hot, args: 2 }] }
  hot:   { kind: dfg, params: 3, body: [work: 1] }
expect: { jit: known, dwarf: exact }
