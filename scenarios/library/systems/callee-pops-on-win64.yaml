description: >-
  x64 unwind codes give one rule to an address, whether it is the pc or a return address. After a
  callee that pops its arguments the two differ, which matters in a frame with no frame pointer.
arch: x86_64
os: windows
engine: spidermonkey-descriptors
functions:
  main:   { kind: native, body: [call: script] }
  script: { kind: ion, body: [call: sin] }
  sin:    { kind: native, params: 1, body: [work: 1] }
override: { tables: true }
expect:
  windows: [{ verdict: [truncated, wrong], in: after-pop, function: ion }]
