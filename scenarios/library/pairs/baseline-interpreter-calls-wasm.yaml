description: The baseline interpreter calls wasm.
functions:
  main: { kind: native, body: [call: from] }
  from: { kind: baseline-interpreter, body: [call: to, work: 1] }
  to:   { kind: wasm, params: 2, body: [work: 1] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
