# jit is wrong at runtime::discard:f2+0
arch: x86_64
engine: spidermonkey-frame-pointers
functions:
  main: { kind: ion, body: [bailout, resume: f1, resume: f1] }
  f1: { kind: baseline, body: [yield, discard: f2] }
  f2: { kind: baseline }
expect: { jit: known, gecko: known }
