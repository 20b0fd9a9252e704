description: Native and JIT code on Windows, all with `.pdata` and `.xdata`.
os: windows
functions:
  main:   { kind: native, body: [call: middle] }
  middle: { kind: native-no-fp, body: [call: script] }
  script: { kind: baseline, body: [call: { function: hot, args: 0 }] }
  hot:    { kind: ion, params: 1, body: [call: sin] }
  sin:    { kind: native, body: [call: leaf] }
  leaf:   { kind: native-leaf, body: [work: 1] }
override: { tables: true }
expect: { windows: exact, jit: known }
