description: On Win64 a native walk that stops at JIT code goes on from the registers that the entry saved.
arch: x86_64
os: windows
engine: spidermonkey-descriptors
functions:
  main:  { kind: native-no-fp, body: [label: { name: XRE_main, body: [call: run] }] }
  run:   { kind: native-no-fp, body: [call: outer] }
  outer: { kind: ion, body: [work: 2, call: vm] }
  vm:    { kind: native-no-fp, body: [call: inner] }
  inner: { kind: ion, body: [repeat: { times: 40, body: [work: 4, call: leaf] }] }
  leaf:  { kind: native-leaf, body: [work: 4] }
unwinders:
  windows: { stop-at-jit: true }
  gecko: { native: windows, resume-points: true }
# Not `known`, which lets a walk of frame pointers lose frames that have none.
expect:
  gecko:
    - verdict: skipped
      in: [entry, prologue, exit-stub]
      function: [entry, ion, exit-stub]
      missing: [vm, run, main, _start]
      reason: An activation whose last profiling frame is null gives no resume point.
    - verdict: wrong
      function: activation
      missing: none
      extra: activation
      reason: The owner of an empty activation shows.
    - verdict: wrong
      in: exit-stub
      missing: none
      extra: top-script
      reason: The tier of a returning script is a guess.
