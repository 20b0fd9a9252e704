description: A bailout makes the innermost rebuilt frame the last profiling frame.
functions:
  main:  { body: [call: outer] }
  outer: { kind: ion, body: [inline: inner] }
  inner: { kind: ion, body: [bailout, work: 100] }
expect:
  jit: known
