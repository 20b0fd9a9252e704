description: The tables of `hotspot-tour`, with registers judged and no popped slot to read.
extends: hotspot-tour.yaml
sampler: copy
all-registers: dwarf
expect: { jit: null, dwarf: exact }
