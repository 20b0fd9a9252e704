description: "An exit frame that pops arguments."
extends: baseline
sampler: copy
all-registers: dwarf
expect: { jit: null, gecko: null, frame-pointer: null }
