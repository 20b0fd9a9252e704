description: Ion's code and its inline caches stay exact, since a pc in them is checked against its script.
engine: spidermonkey-128
functions:
  main:   { body: [call: outer] }
  outer:  { kind: ion, body: [inline: helper, work: 1] }
  helper: { kind: ion, body: [work: 1, call: { function: getter, as: accessor }] }
  getter: { kind: ion, body: [work: 1] }
only: [ion, ion-ic]
expect: { jit: exact }
