description: An Ion inline cache, entered by a jump, calls a scripted getter and a native one.
functions:
  main:   { kind: native, body: [call: outer] }
  outer:  { kind: ion, body: [inline: inner] }
  inner:
    kind: ion
    body:
      - call: { function: getter, as: accessor }
      - call: { function: length, as: accessor }
  getter: { kind: baseline, body: [work: 1] }
  length: { kind: native, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known, frame-pointer: known }
