description: >-
  By default JIT code has no unwind tables, so a table walk ends at the first JIT frame.
functions:
  main:   { kind: native, body: [call: script] }
  script: { kind: ion, body: [call: sin] }
  sin:    { kind: native, body: [work: 1] }
expect:
  dwarf: [{ verdict: truncated, under: entry }]
