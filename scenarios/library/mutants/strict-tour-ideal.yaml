description: "`strict-tour` on the `ideal` engine, whose frames Windows codes describe in full."
extends: strict-tour.yaml
engine: ideal
os: [linux, windows]
all-registers: { windows: [dwarf, windows] }
expect:
  linux: { dwarf: exact }
  windows: { jit: null, gecko: null, dwarf: exact }
