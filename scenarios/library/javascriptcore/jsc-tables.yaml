description: The tables of `jsc-tour`, with registers judged and no popped slot to read.
extends: jsc-tour.yaml
sampler: copy
all-registers: dwarf
expect: { jit: null, dwarf: exact }
