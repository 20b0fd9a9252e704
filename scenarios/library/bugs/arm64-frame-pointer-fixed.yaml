description: Every arm64 JIT frame has a frame record, so a walk of x29 gets through them to `main`.
arch: aarch64
os: macos
engine: spidermonkey-frame-pointers
functions:
  main:  { body: [work: 4, call: run] }
  run:   { body: [label: { name: RunScript, body: [call: outer] }] }
  outer: { kind: baseline, body: [work: 4, call: inner] }
  inner: { kind: ion, body: [repeat: { times: 40, body: [work: 4, call: vm] }] }
  vm:    { body: [work: 4] }
# Not `known`: under the older engine that would allow the bug.
expect:
  gecko:
    - verdict: [skipped, truncated]
      in: unlinked
      function: [main, run]
      missing: caller
      reason: Until a function has linked its frame record, the walk passes over its caller.
    - verdict: wrong
      function: activation
      missing: run
      extra: activation
      reason: The owner of an empty activation shows, and in its prologue hides its caller.
    - verdict: wrong
      under: entry
      missing: none
      extra: [activation, top-script]
      reason: While a script is entered or left, its activation is empty or its tier is a guess.
