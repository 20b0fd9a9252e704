description: "`ideal-nested`, in which Ion code returns and no slot can be read once it is popped."
extends: ideal-nested.yaml
sampler: copy
all-registers: dwarf
expect: { jit: null, gecko: null }
