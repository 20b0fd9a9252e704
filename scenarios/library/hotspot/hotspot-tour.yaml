description: Every tier, adapter and transition of `hotspot-like` in one run.
engine: hotspot-like
pac: true
functions:
  main:    { body: [call: start, call: client] }
  start:   { kind: interpreted, params: 1, body: [resume: task, resume: task, call: client, osr: c2, call: hot] }
  client:  { kind: c1, params: 1, body: [call: helper, inline: cold, call: sort] }
  hot:     { kind: c2, params: 2, body: [call: helper, try: { body: [inline: thrower], catch: [call: sort] }] }
  helper:  { kind: interpreted, params: 3, body: [call: sort] }
  cold:    { kind: c1, body: [work: 1, bailout] }
  thrower: { kind: c2, body: [call: sort, throw] }
  task:    { kind: c2, body: [yield, work: 1] }
  sort:    { body: [call: compare, work: 1] }
  compare: { kind: c1, body: [work: 1] }
expect: { jit: known }
