description: An Ion inline cache calls an accessor with too few arguments.
functions:
  main: { kind: native, body: [call: from] }
  from: { kind: ion, body: [call: { function: to, args: 0, as: accessor }, work: 1] }
  to:   { kind: ion, params: 1, body: [work: 1] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
