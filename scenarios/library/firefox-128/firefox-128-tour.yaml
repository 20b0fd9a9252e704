description: >-
  Every tier and transition of `spidermonkey-128` in one run. A baseline frame catches in the baseline
  interpreter.
engine: spidermonkey-128
override: { tables: true }
pac: true
functions:
  main:     { body: [label: { name: Task, body: [call: start] }, suppress: [call: sin], call: sin] }
  start:    { kind: interpreter, body: [call: nested, osr: baseline, resume: gen, resume: gen, call: catcher] }
  nested:   { kind: interpreter, body: [call: module] }
  catcher:  { kind: baseline, body: [call: module, try: { body: [call: { function: hot, args: 0 }], catch: [call: sin] }] }
  hot:      { kind: ion, params: 2, body: [call: module, call: leaf, inline: helper] }
  helper:   { kind: ion, body: [call: { function: getter, as: accessor }, bailout, throw] }
  getter:   { kind: baseline, body: [osr: ion, call: redefine] }
  redefine: { body: [invalidate: getter] }
  module:   { kind: wasm, body: [call: sin, call: { function: import, args: 0 }, call: leaf] }
  import:   { kind: ion, params: 1, body: [call: sort] }
  sort:     { body: [call: leaf] }
  leaf:     { kind: baseline, body: [call: sin] }
  gen:      { kind: baseline-interpreter, body: [yield, call: sin] }
  sin:      { body: [work: 1] }
expect: { jit: known, gecko: known }
