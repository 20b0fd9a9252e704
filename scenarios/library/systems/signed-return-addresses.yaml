description: Every frame signs its return address, so every unwinder must strip the signature.
arch: aarch64
pac: true
functions:
  main:   { kind: native, body: [call: middle] }
  middle: { kind: native-no-fp, body: [call: script] }
  script: { kind: baseline, body: [call: { function: hot, args: 0 }] }
  hot:    { kind: ion, params: 1, body: [call: sin] }
  sin:    { kind: native, body: [call: leaf] }
  leaf:   { kind: native-leaf, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, jit: known, frame-pointer: known }
