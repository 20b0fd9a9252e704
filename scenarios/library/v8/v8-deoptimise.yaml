description: >-
  OSR into optimised code, which is deoptimised inside an inlined call with an adaptor frame.
engine: v8-like
functions:
  main:  { kind: native, body: [call: outer] }
  outer: { kind: ignition, params: 1, body: [osr: turbofan, inline: { function: inner, args: 0 }, work: 1] }
  inner: { kind: turbofan, params: 1, body: [bailout, work: 1] }
expect: { dwarf: exact, frame-pointer: known }
