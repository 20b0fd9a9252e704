description: The V8-like frames, with registers judged and no popped slot to read.
engine: v8-like
sampler: copy
registers: true
all-registers: dwarf
functions:
  main:  { kind: native, body: [call: outer, call: { function: hot, args: 0 }] }
  outer:
    kind: ignition
    body:
      - call: { function: inner, args: 1 }
      - call: { function: inner, args: 3 }
      - call: inner
  inner: { kind: turbofan, params: 2, body: [call: sin] }
  hot:   { kind: ignition, params: 1, body: [osr: turbofan, inline: { function: cold, args: 0 }, work: 1] }
  cold:  { kind: turbofan, params: 1, body: [bailout, work: 1] }
  sin:   { kind: native, params: 1, body: [work: 1] }
expect: { dwarf: exact }
