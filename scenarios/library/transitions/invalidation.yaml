description: >-
  C++ patches the code under a live Ion frame, which bails out when the call returns to it. The
  second call starts in the baseline interpreter.
functions:
  main:     { kind: native, body: [call: hot, call: hot] }
  hot:      { kind: ion, body: [inline: helper, work: 1] }
  helper:   { kind: ion, body: [call: redefine, work: 1] }
  redefine: { kind: native, body: [invalidate: hot] }
override: { tables: true }
registers: true
expect: { dwarf: exact, jit: known }
