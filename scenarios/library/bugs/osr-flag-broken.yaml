description: Without the OSR flag, a script that has left the interpreter shows twice.
extends: osr-flag-fixed.yaml
override:
  frames:
    interpreter: { before-osr: [], after-osr: [] }
expect:
  jit:
    - known
    - verdict: wrong
      under: activation
      missing: none
      extra: interpreter
      reason: Its entry on the label stack is reported beside its JIT frame, and after that has gone.
