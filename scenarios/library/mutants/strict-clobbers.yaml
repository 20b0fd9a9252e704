description: >-
  JIT code takes every callee-saved register for scratch, so C++ gets each back only by the rule of an
  entry frame.
override:
  tables: true
  frames:
    ion: &greedy
      clobbers:
        x86_64: [rbx, r12, r13, r14, r15]
        aarch64: [x19, x20, x21, x22, x23, x24, x25, x26, x27]
    wasm: *greedy
functions:
  main:   { body: [call: script, call: module] }
  script: { kind: ion, body: [work: 1] }
  module: { kind: wasm, body: [work: 1] }
sampler: copy
all-registers: dwarf
expect: { dwarf: exact }
