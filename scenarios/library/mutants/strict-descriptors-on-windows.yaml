description: The frames of `callee-pops-on-win64` under DWARF, which can describe them, and under framehop.
extends: callee-pops-on-win64
sampler: [signal, copy]
all-registers: dwarf
expect:
  windows: null
  dwarf: exact
  framehop: [{ verdict: wrong, in: after-pop, function: ion, missing: caller, extra: garbage }]
