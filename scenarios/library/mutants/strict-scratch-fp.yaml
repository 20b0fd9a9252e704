description: The frame of `windows-arm64-fixed` that takes x29 for scratch, under both kinds of table.
extends: windows-arm64-fixed
functions:
  layout: { body: [work: 1, call: hash] }
  hash:   { tables: true }
sampler: copy
all-registers: [dwarf, windows]
expect: { gecko: null, dwarf: exact, windows: exact }
