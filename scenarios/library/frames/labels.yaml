description: Labels around native calls and around a call into JIT code.
functions:
  main:
    kind: native
    body:
      - label: { name: Main, body: [call: paint] }
  paint:
    kind: native
    body:
      - label:
          name: Paint
          body: [work: 1, label: { name: Script, body: [call: draw] }]
  draw: { kind: baseline, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, jit: known, gecko: known, frame-pointer: known }
