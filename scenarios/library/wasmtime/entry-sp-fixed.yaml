# https://github.com/bytecodealliance/wasmtime/pull/9420
description: The walk ends at the entry trampoline's frame pointer, which no tail call can reach.
engine: wasmtime-like
functions:
  main:   { body: [call: many] }
  many:   { kind: wasm, params: 4, body: [tail-call: few] }
  few:    { kind: wasm, body: [call: inner] }
  inner:  { kind: wasm, body: [call: sample] }
  sample: { body: [work: 4] }
only: sample
expect:
  jit: exact
