description: A C++ function without a frame pointer, between two that have one.
functions:
  main:   { kind: native, body: [call: middle] }
  middle: { kind: native-no-fp, params: 2, body: [work: 1, call: inner] }
  inner:  { kind: native, body: [work: 2] }
expect: { dwarf: exact, frame-pointer: known }
