description: The frames of `win64-resume-points-fixed`, which have no frame pointer, under DWARF and framehop.
extends: win64-resume-points-fixed
functions:
  inner: { body: [call: leaf] }
override: { tables: true }
all-registers: dwarf
expect:
  gecko: null
  dwarf: exact
  framehop: [{ verdict: wrong, in: after-pop, function: ion, missing: caller, extra: garbage }]
