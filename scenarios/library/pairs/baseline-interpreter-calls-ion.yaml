description: The baseline interpreter calls Ion code.
functions:
  main: { kind: native, body: [call: from] }
  from: { kind: baseline-interpreter, body: [call: to, work: 1] }
  to:   { kind: ion, params: 2, body: [work: 1] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
