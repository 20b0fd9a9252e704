description: >-
  Every kind of frame and every transition, with registers judged. `copy` cannot read a slot once it
  is popped, so a table's last rule for a register counts as much as its first.
extends: ideal-tour
engine: spidermonkey-frame-pointers
os: linux
sampler: copy
override: { tables: true }
all-registers: dwarf
expect: { linux: { jit: null, gecko: null } }
