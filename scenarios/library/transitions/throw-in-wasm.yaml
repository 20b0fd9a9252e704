description: Wasm catches an exception from wasm, and then lets one out to C++.
functions:
  main:
    kind: native
    body:
      - try: { body: [call: outer], catch: [work: 1] }
  outer:
    kind: wasm
    body:
      - try: { body: [call: thrower], catch: [throw] }
  thrower: { kind: wasm, body: [throw] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
