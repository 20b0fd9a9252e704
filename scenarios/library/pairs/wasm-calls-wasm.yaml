description: Wasm calls wasm.
functions:
  main: { kind: native, body: [call: from] }
  from: { kind: wasm, body: [call: to, work: 1] }
  to:   { kind: wasm, params: 2, body: [work: 1] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
