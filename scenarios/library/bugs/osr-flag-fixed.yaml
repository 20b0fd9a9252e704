description: A script that leaves the interpreter by OSR has its label-stack entry flagged, and shows once.
functions:
  main: { body: [call: hot] }
  hot:  { kind: interpreter, body: [work: 2, osr: baseline, repeat: { times: 40, body: [work: 6] }] }
expect:
  jit: known
