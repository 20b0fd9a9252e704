description: Wasm frames, with their entry from C++ and their exit to it.
functions:
  main:   { kind: native, body: [call: outer] }
  outer:  { kind: wasm, params: 1, body: [work: 1, call: inner] }
  inner:  { kind: wasm, params: 2, body: [call: import] }
  import: { kind: native, params: 1, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known, frame-pointer: known }
