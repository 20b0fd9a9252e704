description: The function of `win64-resume-points-frame-register` that is unwound by r13, at each of its own stops.
extends: win64-resume-points-frame-register
functions:
  run: { kind: native-leaf, body: [work: 1] }
only: null
sampler: copy
all-registers: windows
expect: { gecko: null, windows: exact }
