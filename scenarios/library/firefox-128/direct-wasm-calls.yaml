description: >-
  Ion calls wasm, which calls an import, with no C++ between. In wasm and its stubs the walk starts from
  the registers and crosses both ways, so it is exact.
engine: spidermonkey-128
functions:
  main:   { body: [call: outer] }
  outer:  { kind: baseline-interpreter, body: [call: hot] }
  hot:    { kind: ion, body: [inline: helper] }
  helper: { kind: ion, body: [call: module] }
  module: { kind: wasm, body: [call: inner] }
  inner:  { kind: wasm, body: [call: import] }
  import: { kind: ion, body: [call: leaf] }
  leaf:   { kind: wasm, body: [work: 1] }
only: [wasm, js-to-wasm, wasm-to-js]
expect: { jit: exact }
