description: Three interpreted scripts run in one native frame. The innermost leaves by OSR, and another throws.
engine: spidermonkey-128
override: { tables: true }
all-registers: dwarf
functions:
  main:    { body: [call: outer] }
  outer:   { kind: interpreter, body: [repeat: { times: 2, body: [call: middle] }] }
  middle:  { kind: interpreter, params: 5, body: [call: hot, try: { body: [call: thrower] }] }
  hot:     { kind: interpreter, body: [osr: baseline, work: 1] }
  thrower: { kind: interpreter, body: [throw] }
expect: { jit: known, gecko: known, dwarf: exact }
