description: >-
  The stub pointer moves between the return address and the saved frame pointer. An unwinder with
  the new layout follows; one pinned to the old layout reads the wrong words.
functions:
  main:  { kind: native, body: [call: outer] }
  outer: { kind: baseline, body: [call: inner] }
  inner: { kind: ion, body: [work: 2] }
override:
  frames:
    baseline-stub: { slots: [descriptor, return-address, stub-pointer, saved-fp] }
unwinders:
  pinned: { use: jit, layouts: original }
expect:
  jit: known
  pinned: [known, { verdict: truncated, under: baseline-stub, missing: outer }]
