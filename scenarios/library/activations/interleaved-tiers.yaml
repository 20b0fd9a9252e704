description: >-
  The interpreter, JIT code and labels take turns, so only stack addresses give their order.
functions:
  main:
    kind: native
    body:
      - label: { name: Task, body: [call: first] }
  first:  { kind: interpreter, body: [call: second] }
  second: { kind: ion, body: [call: getter] }
  getter:
    kind: native
    body:
      - label: { name: DOM, body: [call: third] }
  third:  { kind: interpreter, body: [call: fourth] }
  fourth: { kind: wasm, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known }
