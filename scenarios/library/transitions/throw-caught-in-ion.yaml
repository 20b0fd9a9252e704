description: A function inlined in Ion code catches an exception, so the frame bails out first.
functions:
  main:    { kind: native, body: [call: outer] }
  outer:   { kind: ion, body: [inline: catcher, work: 1] }
  catcher:
    kind: ion
    body:
      - try: { body: [inline: thrower], catch: [work: 1] }
  thrower: { kind: ion, body: [throw] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
