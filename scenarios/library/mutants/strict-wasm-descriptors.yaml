description: "A wasm entry frame that must save the register which its callees take for scratch."
extends: descriptors-throw-in-wasm
sampler: copy
all-registers: dwarf
expect: { jit: null }
