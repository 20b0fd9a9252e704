description: >-
  Baseline code resumes a generator three times: it starts, continues in a loop, and returns.
functions:
  main: { kind: native, body: [call: next] }
  next:
    kind: baseline
    body:
      - repeat: { times: 3, body: [resume: gen] }
  gen:
    kind: baseline
    body:
      - repeat: { times: 2, body: [work: 1, yield] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
