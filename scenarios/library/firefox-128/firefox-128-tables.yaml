description: The tables of `firefox-128-tour`, with registers judged and no popped slot to read.
extends: firefox-128-tour.yaml
sampler: copy
all-registers: dwarf
expect: { jit: null, gecko: null, dwarf: exact }
