description: >-
  Frames in the manner of Wasmtime 27, whose tail calls resize the argument area.
  docs/wasmtime-like.md gives the sources.
extends: native

tables: true

state:
  runtime: [last-wasm-exit-fp, last-wasm-exit-pc, last-wasm-entry]

# A trap gives the walk its own pc and frame pointer. From the host it starts at the last exit.
walk:
  start: [frame-pointer, anchor]
  anchor: { fp: last-wasm-exit-fp, pc: last-wasm-exit-pc }
  ends-at: last-wasm-entry

frames:
  wasm:
    role: script
    slots: &tail-convention [arguments, return-address, saved-fp]
    frame-pointer: saved-fp
    pops-arguments: true
    tail-calls: true

  # The entry trampoline, together with its CallThreadState.
  array-to-wasm:
    role: entry
    slots:
      - return-address
      - saved-fp
      - old-exit-fp: last-wasm-exit-fp
      - old-exit-pc: last-wasm-exit-pc
      - old-entry: last-wasm-entry
    frame-pointer: saved-fp
    code-table: entry
    before-call: [set: { last-wasm-entry: frame }]
    leave: [set: { last-wasm-exit-fp: old-exit-fp, last-wasm-exit-pc: old-exit-pc, last-wasm-entry: old-entry }]

  # The exit trampoline. What it stores is never cleared.
  wasm-to-array:
    slots: *tail-convention
    frame-pointer: saved-fp
    pops-arguments: true
    enter: [set: { last-wasm-exit-fp: caller-fp, last-wasm-exit-pc: return-address }]

calls:
  - inherit
  - { from: native, to: wasm, via: [array-to-wasm] }
  - { from: wasm, to: native, via: [wasm-to-array] }
  - { from: wasm, to: wasm }

resumed-by: callee

# Wasmtime walks only from the host or from a trap. These are what a timer would meet elsewhere.
known:
  - inherit

  - &unlinked
    unwinder: jit
    verdict: [skipped, truncated]
    in: prologue
    function: [wasm, resume]
    missing: top-script
    at-most: &bare { x86_64: 2, aarch64: 3 }
    reason: The pc is the callee's and the frame pointer is the caller's, so the caller is lost.

  - &under-entry
    unwinder: jit
    verdict: truncated
    in: prologue
    function: [wasm, resume]
    called-by: array-to-wasm
    at-most: *bare
    reason: If that frame pointer is the entry trampoline's, the walk runs on into the host, and ends.

  - { <<: *unlinked, in: epilogue, at-most: &returning { x86_64: 1, aarch64: 3 } }
  - { <<: *under-entry, in: epilogue, at-most: *returning }

  # A tail call has no frame while it writes its arguments.
  - { <<: *unlinked, in: tail-call, at-most: null }
  - { <<: *under-entry, in: tail-call, at-most: null }

  - unwinder: jit
    verdict: [skipped, truncated, wrong]
    in: prologue
    function: wasm-to-array
    at-most: { x86_64: 8, aarch64: 9 }
    reason: Until the exit trampoline has stored both, the exit's pc and frame pointer are those of an earlier call.

  - unwinder: jit
    verdict: [skipped, truncated, wrong]
    in: array-to-wasm
    at-most: { x86_64: { windows: 15, default: 13 }, aarch64: 14 }
    reason: >-
      From the store of its own frame until it has restored all three fields, the entry trampoline has the exit of
      one activation and the entry of another.
