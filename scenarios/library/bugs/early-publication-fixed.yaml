description: An activation's fields are set to null before it is published.
override:
  frames:
    # Leaves numbers where the next activation will lie.
    native-with-locals:
      role: native
      slots: [return-address, saved-fp, a: 0x1110, b: 0x2220, c: 0x3330, d: 0x4440]
      frame-pointer: saved-fp
functions:
  main:    { body: [call: outer] }
  outer:   { kind: ion, body: [call: sort] }
  sort:    { body: [repeat: { times: 4, body: [call: swap, call: compare] }] }
  swap:    { kind: native-with-locals, body: [work: 8] }
  compare: { kind: baseline, body: [work: 8] }
expect:
  jit: known
