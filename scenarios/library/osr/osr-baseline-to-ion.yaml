description: Baseline code enters Ion code in a loop, and keeps its header.
functions:
  main:   { kind: native, body: [call: hot] }
  hot:
    kind: baseline
    params: 1
    body:
      - work: 1
      - repeat: { times: 2, body: [osr: ion, work: 1] }
      - call: callee
  callee: { kind: baseline, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known }
