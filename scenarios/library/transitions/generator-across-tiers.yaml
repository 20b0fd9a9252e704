description: >-
  An interpreted generator is resumed from the interpreter and from Ion, and a compiled one from
  the baseline interpreter.
functions:
  main:   { kind: native, body: [call: first] }
  first:  { kind: interpreter, body: [resume: slow, call: second] }
  second: { kind: ion, body: [resume: slow, call: third] }
  third:  { kind: baseline-interpreter, body: [resume: fast, resume: fast] }
  slow:   { kind: interpreter, body: [yield, work: 1] }
  fast:   { kind: baseline, body: [yield, work: 1] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
