description: Every tier and transition of `javascriptcore-like` in one run.
engine: javascriptcore-like
pac: true
functions:
  main:    { body: [call: start] }
  start:   { kind: llint, body: [resume: task, call: { function: few, args: 0 }, osr: baseline, resume: task, osr: dfg, call: hot] }
  few:     { kind: baseline, params: 2, body: [call: sort, tail-call: many] }
  many:    { kind: llint, params: 5, body: [call: sort, tail-call: last] }
  last:    { kind: dfg, body: [call: sort, tail-call: sort] }
  hot:     { kind: dfg, body: [try: { body: [inline: { function: thrower, args: 0 }], catch: [call: sort] }] }
  thrower: { kind: dfg, params: 3, body: [call: sort, bailout, throw] }
  task:    { kind: baseline, body: [yield, call: sort] }
  sort:    { body: [call: compare, work: 1] }
  compare: { kind: baseline, body: [work: 1] }
expect: { jit: known }
