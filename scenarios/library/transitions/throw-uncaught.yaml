description: >-
  An exception leaves two activations, the interpreter and a label, and nothing catches it.
functions:
  main:    { kind: native, body: [call: outer] }
  outer:   { kind: baseline, body: [call: sort] }
  sort:
    kind: native
    body:
      - label: { name: Sort, body: [call: compare] }
  compare: { kind: interpreter, body: [call: thrower] }
  thrower: { kind: ion, body: [throw] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known }
