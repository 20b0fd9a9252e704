# Bug 1642783. The thread never confirms a cause, so this pair models the symptom by the guess in
# comment 6. generator-frames-interpreter-broken has the same symptom from another cause.
description: The code that resumes a generator stores its frame as the last profiling frame.
functions:
  main:      { body: [call: drive] }
  drive:     { kind: baseline-interpreter, body: [repeat: { times: 2, body: [call: next] }] }
  next:      { kind: baseline-interpreter, body: [resume: generator] }
  generator: { kind: baseline-interpreter, body: [work: 60, yield, work: 60] }
expect:
  jit: exact
