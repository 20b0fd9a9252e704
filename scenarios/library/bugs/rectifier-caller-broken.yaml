description: The exit stub takes a rectifier frame for the caller, so a callee that has returned lingers.
extends: rectifier-caller-fixed.yaml
override:
  exit-stub: { stops-at: [rectifier] }
expect:
  jit:
    - inherit
    - verdict: wrong
      in: [rectifier, baseline-stub, exit]
      extra: callee
      reason: The last profiling frame is the rectifier's, whose callee token is the callee's.
    - verdict: wrong
      in: caller
      missing: none
      extra: caller
      reason: The pc names that dead frame, so the caller shows twice.
    - verdict: wrong
      in: [baseline-stub, exit, vm, exit-stub]
      extra: garbage
      reason: The next call overwrites the dead frame's token.
