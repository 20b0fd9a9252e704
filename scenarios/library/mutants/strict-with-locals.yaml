description: The frames of `early-publication-fixed`, under DWARF.
extends: early-publication-fixed
functions:
  sort: { body: [call: swap] }
  compare: null
override: { tables: true }
sampler: copy
all-registers: dwarf
expect: { jit: null, dwarf: exact }
