description: Each kind of C++ frame under each system's tables, with registers judged.
os: [linux, windows]
pac: true
sampler: copy
registers: true
all-registers: { linux: dwarf, windows: [dwarf, windows] }
functions:
  main:    { kind: native, body: [call: middle] }
  middle:  { kind: native-no-fp, body: [call: inner, call: looping] }
  inner:   { kind: native, body: [call: leaf] }
  leaf:    { kind: native-leaf, body: [work: 1] }
  looping: { kind: native-leaf, body: [repeat: { times: 2, body: [work: 1] }] }
expect:
  linux: { dwarf: exact }
  windows: { dwarf: exact, windows: exact }
