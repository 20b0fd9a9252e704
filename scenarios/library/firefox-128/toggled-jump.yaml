description: A baseline prologue has a toggled jump before its bookkeeping, so its caller is lost for one more stop.
engine: spidermonkey-128
functions:
  main:  { body: [call: outer] }
  outer: { kind: baseline, body: [call: inner] }
  inner: { kind: baseline, body: [work: 1] }
expect:
  jit: [known, { verdict: truncated, in: prologue, missing: outer, at-most: { x86_64: 6, aarch64: 8 } }]
