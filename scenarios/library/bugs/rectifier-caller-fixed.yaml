description: The exit stub walks through a rectifier frame to the script that made the call.
# A signal handler would overwrite the dead frame.
sampler: suspend
functions:
  main:   { body: [call: caller] }
  caller: { kind: baseline, body: [call: { function: callee, args: 0 }, call: vm] }
  callee: { kind: baseline, params: 2, body: [work: 2] }
  vm:     { body: [repeat: { times: 20, body: [work: 6] }] }
# Not `known`, which allows a false baseline frame under a stub.
expect:
  jit:
    - verdict: truncated
      in: prologue
      function: callee
      missing: caller
      reason: Until the prologue has stored its frame, the callee takes the caller's place.
