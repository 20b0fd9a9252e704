description: >-
  The host and wasm call each other three deep. In the host the walk starts from the last exit, and
  each entry has saved the one before.
engine: wasmtime-like
all-registers: dwarf
functions:
  main:    { body: [call: outer] }
  outer:   { kind: wasm, params: 2, body: [call: middle, work: 1] }
  middle:  { kind: wasm, body: [call: sort] }
  sort:    { params: 1, body: [call: compare, work: 1] }
  compare: { kind: wasm, params: 1, body: [call: length, call: clock] }
  length:  { body: [call: hash, work: 1] }
  hash:    { kind: wasm, body: [call: digest] }
  digest:  { kind: wasm, body: [call: clock, work: 1] }
  clock:   { kind: native-leaf, body: [work: 1] }
expect: { jit: known, dwarf: exact }
