description: >-
  Compiled frames are found by their sizes. A frame-pointer walk is lost under C2, which takes the
  register for scratch.
engine: hotspot-like
all-registers: dwarf
functions:
  main:  { body: [call: outer] }
  outer: { kind: c2, body: [call: inner] }
  inner: { kind: c1, body: [work: 2] }
only: inner
expect:
  dwarf: exact
  jit: known
  frame-pointer: [{ verdict: truncated, under: c2 }]
