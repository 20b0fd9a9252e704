description: >-
  The walk steps through an Ion frame that is neither the youngest nor the oldest, and so reads each
  of its slots.
functions:
  main:   { body: [call: outer] }
  outer:  { kind: ion, body: [call: middle] }
  middle: { kind: ion, body: [call: inner] }
  inner:  { kind: ion, body: [work: 1] }
expect: { jit: known }
