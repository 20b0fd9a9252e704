description: The C++ interpreter, whose scripts are known only from the label stack.
functions:
  main:  { kind: native, body: [call: outer] }
  outer: { kind: interpreter, params: 1, body: [work: 1, call: inner] }
  inner: { kind: interpreter, params: 2, body: [repeat: { times: 2, body: [work: 1] }] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known, frame-pointer: known }
