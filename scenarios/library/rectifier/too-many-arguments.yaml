description: >-
  Extra arguments need no rectifier: the caller pushes them and drops them.
functions:
  main: { kind: native, body: [call: from] }
  from: { kind: baseline, body: [call: { function: to, args: 4 }] }
  to:   { kind: ion, params: 1, body: [work: 1] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
