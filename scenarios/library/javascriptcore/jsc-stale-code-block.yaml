description: Until a callee has stored its code block, the slot names the callee before it.
engine: javascriptcore-like
functions:
  main:   { body: [call: outer] }
  outer:  { kind: llint, body: [call: first, call: second] }
  first:  { kind: baseline, body: [work: 1] }
  second: { kind: baseline, body: [work: 1] }
expect:
  jit:
    - known
    - { verdict: wrong, in: prologue, function: second, extra: first }
    - { verdict: declined, in: prologue, function: first }
