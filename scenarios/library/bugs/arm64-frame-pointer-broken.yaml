# Firefox 97 keeps the JIT's frame pointer in x23. Stubs take x29 for scratch, and the entry
# trampoline saves x29 and the return address in the wrong order.
description: JIT code misuses x29 on arm64, so the native frames near the root are lost.
extends: arm64-frame-pointer-fixed.yaml
engine: spidermonkey-descriptors
expect:
  gecko:
    - verdict: skipped
      under: entry
      missing: [run, main, _start]
      reason: The walk of x29 ends at the JIT's frames. Only labels and scripts are left above them.
    - verdict: wrong
      in: exit-stub
      missing: [run, main, _start]
      extra: top-script
      reason: The same, while the tier of a returning script is a guess.
    - verdict: [skipped, truncated]
      in: unlinked
      function: [main, run]
      missing: caller
      reason: Until a function has linked its frame record, the walk passes over its caller.
    - verdict: wrong
      function: activation
      missing: run
      extra: activation
      reason: The owner of an empty activation shows, and in its prologue hides its caller.
