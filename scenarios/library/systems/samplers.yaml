description: >-
  The three samplers. A copy of the stack is enough for tables, but the profiler's state is on the
  heap.
sampler: [signal, suspend, copy]
functions:
  main:   { kind: native, body: [call: script] }
  script: { kind: ion, body: [work: 1] }
override: { tables: true }
expect:
  dwarf: exact
  jit: [known, { verdict: truncated, sampler: copy, in: script }]
