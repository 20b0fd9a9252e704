description: The interpreter enters baseline code in a loop, through a new activation.
functions:
  main:   { kind: native, body: [call: hot] }
  hot:
    kind: interpreter
    params: 1
    body:
      - work: 1
      - repeat: { times: 2, body: [osr: baseline, work: 1] }
      - call: callee
  callee: { kind: baseline, body: [work: 1] }
override: { tables: true }
expect:
  dwarf: exact
  jit: [known, { verdict: wrong, in: after-osr, missing: none, extra: interpreter }]
  gecko: known
