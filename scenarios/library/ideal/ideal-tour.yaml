description: >-
  OSR, inlining, an inline cache, invalidation, a throw, a bailout, wasm and a generator in one
  run. The `ideal` engine keeps every walk exact through all of them.
engine: ideal
os: [linux, macos, windows]
pac: true
registers: true
functions:
  main:
    kind: native
    body:
      - label: { name: Task, body: [call: start] }
  start:
    kind: interpreter
    body:
      - repeat: { times: 2, body: [osr: baseline, call: { function: hot, args: 1 }] }
      - resume: gen
      - resume: gen
  hot:
    kind: ion
    params: 2
    body:
      - try:
          body: [inline: helper]
          catch: [call: module]
  helper:   { kind: ion, body: [call: { function: getter, as: accessor }, throw] }
  getter:   { kind: baseline, body: [osr: ion, call: redefine] }
  redefine: { kind: native, body: [invalidate: getter] }
  module:   { kind: wasm, body: [call: sin] }
  gen:      { kind: baseline-interpreter, body: [yield, work: 1] }
  sin:      { kind: native, body: [work: 1] }
expect:
  linux: { jit: exact, gecko: exact, dwarf: exact }
  macos: { jit: exact, gecko: exact, dwarf: exact }
  windows: { jit: exact, gecko: exact, windows: exact }
