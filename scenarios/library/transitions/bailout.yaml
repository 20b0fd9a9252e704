description: An Ion frame bails out in a loop, and finishes the loop in the baseline interpreter.
functions:
  main:  { kind: native, body: [call: outer] }
  outer: { kind: baseline, body: [call: hot] }
  hot:
    kind: ion
    params: 1
    body:
      - repeat: { times: 2, body: [work: 1, bailout] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
