description: Baseline code calls a script with too few arguments.
functions:
  main: { kind: native, body: [call: from] }
  from: { kind: baseline, body: [call: { function: to, args: 1 }, work: 1] }
  to:   { kind: ion, params: 3, body: [work: 1] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
