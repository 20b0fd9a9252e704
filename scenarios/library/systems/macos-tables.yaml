description: >-
  Native and JIT code on macOS. Compact unwind has one rule for a whole function, so it is wrong
  in prologues and epilogues; a function that it cannot describe escapes to DWARF.
os: macos
functions:
  main:   { kind: native, body: [call: middle] }
  middle: { kind: native-no-fp, body: [call: script] }
  script: { kind: baseline, body: [call: { function: hot, args: 0 }] }
  hot:    { kind: ion, params: 1, body: [call: sin] }
  sin:    { kind: native, body: [call: leaf] }
  leaf:   { kind: native-leaf, body: [work: 1] }
override: { tables: true }
expect:
  dwarf: exact
  jit: known
  compact-unwind:
    - { verdict: [truncated, skipped, wrong], in: [prologue, epilogue] }
