description: Ion code from before the profiler started has a dummy entry, so every lookup succeeds.
functions:
  main:  { body: [call: old] }
  old:   { kind: ion, body: [call: start, call: new] }
  start: { body: [start-profiler] }
  new:   { kind: ion, body: [repeat: { times: 20, body: [work: 6] }] }
# Bug 1057082 asserts that each return address is in the code table.
unwinders:
  jit: { missing-entry: crash }
expect:
  jit: known
