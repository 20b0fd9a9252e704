# Bug 1057082, comment 63.
description: Each activation has its own last profiling frame, which starts null.
engine: spidermonkey-descriptors
functions:
  main:    { body: [call: outer] }
  outer:   { kind: ion, body: [work: 4, call: inner] }
  inner:   { kind: ion, body: [work: 4, call: sort] }
  sort:    { body: [repeat: { times: 4, body: [work: 40, call: compare] }] }
  compare: { kind: ion, body: [work: 40] }
expect:
  jit: known
