description: Samples are declined while sampling is suppressed, and at no other time.
functions:
  main: { kind: native, body: [work: 1, suppress: [work: 2], work: 1] }
expect:
  jit: [{ verdict: declined, in: suppressed }, { verdict: declined, in: bookkeeping }]
