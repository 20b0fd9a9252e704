description: Wasm calls a script that it imports, and afterwards its own caller goes on working.
functions:
  main:   { kind: native, body: [call: outer] }
  outer:  { kind: baseline, body: [call: module, work: 2, call: sin] }
  module: { kind: wasm, body: [call: import, work: 1] }
  import: { kind: baseline, body: [work: 1] }
  sin:    { kind: native, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, jit: known }
