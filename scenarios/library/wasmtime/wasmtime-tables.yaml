description: The tables of `wasmtime-tour`, with registers judged and no popped slot to read.
extends: wasmtime-tour.yaml
sampler: copy
all-registers: dwarf
expect: { jit: null, dwarf: exact }
