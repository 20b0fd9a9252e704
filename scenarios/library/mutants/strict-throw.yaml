description: C++ frames that an exception passes through, whose clean-up code has rows of its own.
extends: throw-uncaught
sampler: copy
all-registers: dwarf
expect: { jit: null, gecko: null }
