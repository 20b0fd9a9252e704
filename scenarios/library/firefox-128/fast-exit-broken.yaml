description: Once wasm has called an import by the fast exit, its own caller has an empty stack.
extends: fast-exit-fixed.yaml
override:
  frames:
    js-to-wasm:
      slots: [arguments, this, callee-token, descriptor, return-address, saved-fp]
      leave: []
expect:
  jit:
    - verdict: truncated
      after: import
      missing: outer
      reason: The exit stub has taken the fast exit for an entry from C++, and cleared the last profiling frame.
