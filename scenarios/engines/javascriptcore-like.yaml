description: >-
  Frames in the manner of JavaScriptCore, walked as its SamplingProfiler walks them.
  docs/javascriptcore-like.md gives the sources.
extends: native

tables: true

state:
  runtime: [top-call-frame]

walk:
  start: [frame-pointer, anchor]
  anchor: { frame: top-call-frame }
  named-by: code-block

frames:
  # The caller leaves room for `code-block`, and the callee stores it. Here that one slot stands
  # for both the CodeBlock and the call site's index.
  llint: &script
    role: script
    shared: true
    slots: &call-frame [arguments, this, argument-count, callee-token, code-block: code, return-address, saved-fp]
    frame-pointer: saved-fp
    tail-calls: true

  baseline:
    <<: *script
    shared: false

  dfg:
    <<: *script
    shared: false
    inlines: true
    bails-out-to: baseline
    before-call: [set: { code-block: here }]

  # It slides the header and the arguments down, to make room for those that are missing.
  arity-fixup:
    role: adapter
    slots: [arguments, this, argument-count, callee-token, reserved: 1, return-address]
    code-table: entry

  # doVMEntry, with its VMEntryRecord.
  vm-entry:
    role: entry
    slots: [return-address, saved-fp, previous-top-call-frame: top-call-frame]
    frame-pointer: saved-fp
    code-table: entry
    leave: [set: { top-call-frame: previous-top-call-frame }]

  # The top call frame is not restored when it returns.
  native-call:
    slots: *call-frame
    frame-pointer: saved-fp
    code-table: entry
    enter: [set: { top-call-frame: frame }]

calls:
  - inherit
  - { from: native, to: script, via: [vm-entry] }
  - { from: script, to: native, via: [native-call] }
  - { from: script, to: script, when: too-few-arguments, via: [arity-fixup] }
  - { from: script, to: script }

osr:
  - { from: llint, to: baseline }
  - { from: baseline, to: dfg }

resumed-by: callee

known:
  - inherit

  - unwinder: jit
    verdict: [declined, wrong]
    in: prologue
    at-most: { x86_64: 7, aarch64: 7 }
    reason: >-
      Until the callee has stored its code block, the slot has what the stack held before. The sample
      is dropped, unless that is an earlier callee's.

  - &entry-frame
    unwinder: jit
    verdict: [declined, truncated, wrong]
    in: prologue
    called-by: vm-entry
    at-most: { x86_64: 7, aarch64: 7 }
    reason: >-
      Under the entry frame, that one's frame pointer is taken for a call frame's. What lies where a code
      block would is a word of C++.
  - { <<: *entry-frame, in: tail-call, at-most: null }
  - { <<: *entry-frame, in: epilogue, at-most: { x86_64: 1, aarch64: 2 } }
  - { <<: *entry-frame, in: unlinked, function: resume, at-most: { x86_64: 6, aarch64: 7 } }

  - unwinder: jit
    verdict: wrong
    in: bailout
    missing: none
    extra: inlined
    reason: An OSR exit is not the DFG's code, so the frame is named by its last call site, with what was inlined there.

  - unwinder: jit
    verdict: [declined, truncated, wrong]
    in: vm-entry
    at-most: { x86_64: { windows: 10, default: 9 }, aarch64: 11 }
    reason: Until the entry has restored the top call frame, that is a frame which has returned.
