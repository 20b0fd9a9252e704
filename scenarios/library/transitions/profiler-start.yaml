description: >-
  The profiler starts under two activations. The Ion code on the stack has a dummy entry in the
  code table; the code that runs afterwards has a true one.
functions:
  main:    { kind: native, body: [call: old] }
  old:     { kind: ion, body: [call: sort, work: 1] }
  sort:    { kind: native, body: [call: compare] }
  compare: { kind: baseline, body: [start-profiler, call: new] }
  new:     { kind: ion, body: [work: 1] }
override: { tables: true }
expect:
  dwarf: exact
  jit:
    - known
    - { verdict: declined, in: runtime::start_profiler }
    - { verdict: truncated, in: new, missing: old }
