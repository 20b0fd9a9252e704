description: The frames of `win64-resume-points-fixed`, which have no frame pointer, under DWARF.
extends: win64-resume-points-fixed
functions:
  inner: { body: [call: leaf] }
override: { tables: true }
all-registers: dwarf
expect: { gecko: null, dwarf: exact }
