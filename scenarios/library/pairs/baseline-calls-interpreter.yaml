description: Baseline code calls the interpreter.
functions:
  main: { kind: native, body: [call: from] }
  from: { kind: baseline, body: [call: to, work: 1] }
  to:   { kind: interpreter, params: 2, body: [work: 1] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
