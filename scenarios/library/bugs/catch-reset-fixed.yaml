description: The exception handler makes the catching frame the last profiling frame.
# A signal handler would overwrite the dead frame.
sampler: suspend
functions:
  main: { body: [call: catcher] }
  catcher: { kind: baseline, body: [try: { body: [call: thrower], catch: [repeat: { times: 20, body: [work: 6] }] }] }
  thrower: { kind: ion, body: [work: 2, throw] }
expect:
  jit: known
