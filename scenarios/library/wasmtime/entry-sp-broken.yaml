# https://github.com/bytecodealliance/wasmtime/pull/9420
description: >-
  The walk ends at the sp that the entry trampoline saved. A tail call that shrinks the argument area
  lifts its frame past that, and the frame is lost.
extends: entry-sp-fixed.yaml
override:
  frames:
    array-to-wasm: { before-call: [set: { last-wasm-entry: sp }] }
expect:
  jit:
    - verdict: truncated
      missing: few
      reason: Its frame lies where the arguments of `many` did, so it is taken for the trampoline's.
