description: >-
  Too few and too many arguments both go through the adaptor, and each callee pops its own.
engine: v8-like
functions:
  main:  { kind: native, body: [call: outer] }
  outer:
    kind: ignition
    body:
      - call: { function: inner, args: 1 }
      - call: { function: inner, args: 3 }
      - call: inner
  inner: { kind: turbofan, params: 2, body: [call: sin] }
  sin:   { kind: native, params: 1, body: [work: 1] }
expect: { dwarf: exact, frame-pointer: known }
