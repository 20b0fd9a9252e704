description: One rectifier serves callees of any tier and any number of parameters, with a loop.
engine: spidermonkey-128
override: { tables: true }
all-registers: dwarf
functions:
  main:  { body: [call: { function: outer, args: 0 }] }
  outer: { kind: baseline, params: 1, body: [call: { function: hot, args: 2 }, call: { function: cold, args: 1 }] }
  hot:   { kind: ion, params: 5, body: [call: { function: cold, args: 0 }] }
  cold:  { kind: baseline-interpreter, params: 2, body: [work: 1] }
expect: { jit: known, gecko: known, dwarf: exact }
