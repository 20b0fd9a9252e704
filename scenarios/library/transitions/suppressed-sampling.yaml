description: Sampling is suppressed while C++ edits the code table.
functions:
  main:   { kind: native, body: [call: script] }
  script: { kind: ion, body: [call: edit, work: 1] }
  edit:   { kind: native, body: [work: 1, suppress: [work: 2], work: 1] }
override: { tables: true }
expect:
  dwarf: exact
  jit: [known, { verdict: declined, in: suppressed }]
