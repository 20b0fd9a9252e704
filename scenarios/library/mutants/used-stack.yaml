description: >-
  Each activation lies where a dead function's locals did, so a field that is not cleared holds a
  number. A fresh stack is all zeros, and would hide that.
override:
  frames:
    # The numbers are odd, so that as an exit frame each looks like one of wasm.
    native-with-locals:
      role: native
      slots: [return-address, saved-fp, a: 0x111, b: 0x221, c: 0x331, d: 0x441, e: 0x551, f: 0x661]
      frame-pointer: saved-fp
functions:
  main:   { body: [call: outer] }
  outer:  { kind: baseline, body: [call: module] }
  module: { kind: wasm, body: [call: sort] }
  sort:   { body: [call: litter, call: inner, call: litter, call: import] }
  litter: { kind: native-with-locals, body: [work: 1] }
  inner:  { kind: ion, body: [call: nested] }
  nested: { body: [call: litter, call: import] }
  import: { kind: wasm, body: [work: 1] }
expect: { jit: known, gecko: known }
