description: >-
  The entry frame, a rectifier and Ion under Windows codes, with registers judged. No ARM64 code can
  name a second stack pointer, so there only the entry frame's own stops count.
only: { aarch64: entry }
pac: true
os: windows
sampler: [signal, copy]
registers: true
all-registers: [dwarf, windows]
functions:
  main:   { kind: native, body: [call: { function: script, args: 0 }, call: script] }
  script: { kind: ion, params: 1, body: [call: sin] }
  sin:    { kind: native, body: [work: 1] }
override: { tables: true }
expect: { dwarf: exact, windows: exact, framehop: { x86_64: exact } }
