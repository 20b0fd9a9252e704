description: In C++ the walk starts from the top call frame, and each entry has saved the one before.
engine: javascriptcore-like
all-registers: dwarf
functions:
  main:    { body: [call: outer] }
  outer:   { kind: dfg, body: [inline: helper, work: 1] }
  helper:  { kind: dfg, body: [call: sort] }
  sort:    { body: [call: compare, work: 1] }
  compare: { kind: llint, params: 2, body: [call: length] }
  length:  { body: [call: hash, work: 1] }
  hash:    { kind: baseline, body: [call: clock] }
  clock:   { kind: native-leaf, body: [work: 1] }
expect: { jit: known, dwarf: exact }
