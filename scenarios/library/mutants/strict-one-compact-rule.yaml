description: "The DWARF rows of `one-compact-rule-broken`, which are right."
extends: one-compact-rule-broken
sampler: copy
all-registers: dwarf
expect: { compact-unwind: null }
