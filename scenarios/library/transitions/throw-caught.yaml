description: An exception leaves an Ion frame and a rectifier, and a baseline frame catches it.
functions:
  main:    { kind: native, body: [call: outer] }
  outer:
    kind: baseline
    body:
      - try:
          body: [call: { function: thrower, args: 0 }]
          catch: [work: 1, call: report]
  thrower: { kind: ion, params: 1, body: [work: 1, throw] }
  report:  { kind: native, body: [work: 1] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
