description: >-
  The wasm entry frame saves every register that Windows' convention keeps, and its codes must find each.
os: windows
pac: true
sampler: [signal, copy]
registers: true
all-registers: [dwarf, windows]
functions:
  main:   { kind: native, body: [call: module] }
  module: { kind: wasm, body: [call: sin] }
  sin:    { kind: native, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, windows: exact, framehop: { x86_64: exact } }
