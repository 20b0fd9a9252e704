description: >-
  Samples are declined while sampling is suppressed, and at no other time. The engine's known
  faults would allow a declined sample anywhere, since the profiler may be off.
functions:
  main: { kind: native, body: [work: 1, suppress: [work: 2], work: 1] }
expect:
  jit: [{ verdict: declined, in: suppressed }, { verdict: declined, in: bookkeeping }]
