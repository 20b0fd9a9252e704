description: Tail calls that grow the argument area, shrink it, leave it as it is, and end in the host.
engine: wasmtime-like
all-registers: dwarf
functions:
  main:  { body: [call: outer] }
  outer: { kind: wasm, body: [call: few, work: 1] }
  few:   { kind: wasm, params: 1, body: [tail-call: many] }
  many:  { kind: wasm, params: 6, body: [call: clock, tail-call: same] }
  same:  { kind: wasm, params: 6, body: [tail-call: four] }
  four:  { kind: wasm, params: 4, body: [tail-call: none] }
  none:  { kind: wasm, body: [call: clock, tail-call: clock] }
  clock: { body: [work: 1] }
expect:
  dwarf: exact
  jit: [known, { verdict: truncated, in: tail-call, missing: outer }]
