description: >-
  Ion code makes a call and bails out, and the script moves up to baseline code. The OSR glue has no entry in
  the code table, so the frame is named by the call site that Ion left.
functions:
  main: { kind: native, body: [call: hot] }
  hot:  { kind: ion, body: [call: sin, bailout, osr: baseline, work: 1] }
  sin:  { kind: native-leaf, body: [work: 1] }
expect:
  jit: [known, { verdict: wrong, in: osr, missing: none, extra: ion }]
  gecko: known
