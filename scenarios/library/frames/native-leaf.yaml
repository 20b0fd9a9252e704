description: A leaf with no frame at all, and one that needs room for a loop counter.
functions:
  main:    { kind: native, body: [call: leaf, call: looping] }
  leaf:    { kind: native-leaf, params: 1, body: [work: 2] }
  looping: { kind: native-leaf, body: [repeat: { times: 2, body: [work: 1] }] }
expect: { dwarf: exact, frame-pointer: known }
