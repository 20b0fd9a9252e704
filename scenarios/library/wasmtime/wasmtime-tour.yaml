description: Every frame of `wasmtime-like` in one run, with a trap and a stack that is resumed.
engine: wasmtime-like
pac: true
functions:
  main:  { body: [call: outer, try: { body: [call: traps] }] }
  outer: { kind: wasm, body: [call: few, resume: task, resume: task] }
  few:   { kind: wasm, params: 1, body: [call: sort, tail-call: many] }
  many:  { kind: wasm, params: 6, body: [tail-call: sort] }
  task:  { kind: wasm, body: [yield, work: 1] }
  traps: { kind: wasm, body: [throw] }
  sort:  { body: [call: leaf, work: 1] }
  leaf:  { kind: wasm, body: [work: 1] }
expect:
  jit: [known, { verdict: truncated, in: resume, missing: outer }]
