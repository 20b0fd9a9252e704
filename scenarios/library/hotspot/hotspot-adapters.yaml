description: >-
  Calls between the interpreter and compiled code go through i2c and c2i, where the walk gives up. An
  interpreted callee returns with the sp that c2i has moved.
engine: hotspot-like
all-registers: dwarf
functions:
  main:     { body: [call: outer] }
  outer:    { kind: interpreted, params: 1, body: [call: client, call: inner] }
  client:   { kind: c1, params: 2, body: [call: server, call: inner] }
  server:   { kind: c2, params: 6, body: [call: { function: inner, args: 1 }] }
  inner:    { kind: interpreted, params: 3, body: [work: 2] }
expect:
  dwarf: exact
  jit:
    - known
    - { verdict: declined, in: i2c }
    - { verdict: declined, in: c2i }
