description: >-
  The stub from JavaScript to wasm puts the last profiling frame back, so an import costs its caller
  nothing.
engine: spidermonkey-128
override:
  frames:
    js-to-wasm:
      slots: [arguments, this, callee-token, descriptor, return-address, saved-fp, caller: last-profiling-frame]
      leave: [set: { last-profiling-frame: caller }]
functions:
  main:   { body: [call: outer] }
  outer:  { kind: baseline, body: [call: module, work: 8, call: sin] }
  module: { kind: wasm, body: [call: import, work: 1] }
  import: { kind: baseline, body: [work: 1] }
  sin:    { body: [work: 1] }
only: [outer, sin]
expect:
  jit: exact
