description: C++ functions that keep frame records, with more arguments than fit in registers.
functions:
  main:   { kind: native, body: [work: 1, call: middle] }
  middle: { kind: native, params: 1, body: [repeat: { times: 2, body: [call: inner] }] }
  inner:  { kind: native, params: 6, body: [work: 2] }
expect: { dwarf: exact, frame-pointer: known }
