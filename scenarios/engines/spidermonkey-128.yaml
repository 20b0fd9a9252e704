description: >-
  SpiderMonkey as of Firefox 128, where wasm and JavaScript call each other directly.
  docs/spidermonkey-128.md gives the sources.
extends: spidermonkey-frame-pointers

frames:
  interpreter: { one-frame: true }

  baseline-interpreter: &toggled
    enter: [toggle, set: { last-profiling-frame: frame, last-profiling-call-site: 0 }]
    leave: [toggle]

  baseline:
    <<: *toggled
    catches-in: baseline-interpreter

  rectifier: { shared: true }

  # GenerateJitEntry.
  js-to-wasm:
    slots: [arguments, this, callee-token, descriptor, return-address, saved-fp]
    frame-pointer: saved-fp
    code-table: fixed-shape

  # GenerateImportJitExit, the fast exit. It stores no exit frame.
  wasm-to-js:
    type: 9
    slots: [return-address, saved-fp]
    frame-pointer: saved-fp
    real-stack-pointer: true
    code-table: fixed-shape

calls:
  - { from: &cpp [native, interpreter], to: *cpp }

  - { from: wasm, to: wasm }
  - { from: wasm, to: *cpp, via: [wasm-exit] }
  - { from: wasm, to: script, when: too-few-arguments, via: [wasm-to-js, rectifier] }
  - { from: wasm, to: script, via: [wasm-to-js] }
  - { from: *cpp, to: wasm, via: [activation, wasm-entry] }
  - { from: ion, to: wasm, via: [js-to-wasm] }
  - { from: script, to: wasm, via: [baseline-stub, js-to-wasm] }

  - { from: *cpp, to: script, when: too-few-arguments, via: [activation, entry, rectifier] }
  - { from: *cpp, to: script, via: [activation, entry] }

  - { from: ion, to: *cpp, when: accessor, via: [ion-ic, exit] }
  - { from: ion, to: *cpp, via: [exit] }
  - { from: ion, to: script, when: resume, via: [exit, activation, entry] }
  - { from: ion, to: script, when: [accessor, too-few-arguments], via: [ion-ic, rectifier] }
  - { from: ion, to: script, when: accessor, via: [ion-ic] }
  - { from: ion, to: script, when: too-few-arguments, via: [rectifier] }
  - { from: ion, to: script }

  - { from: script, to: *cpp, via: [baseline-stub, exit] }
  - { from: script, to: script, when: resume }
  - { from: script, to: script, when: too-few-arguments, via: [baseline-stub, rectifier] }
  - { from: script, to: script, via: [baseline-stub] }

exit-stub:
  ends-at: [wasm-to-js]

# Bailout, which poisons the exit frame, and then FinishBailoutToBaseline.
bailout:
  start: [set: { exit-frame: 0xba2 }, call-runtime: [], set: { last-profiling-frame: frame }]
  finish: [call-runtime: [exit], set: { last-profiling-frame: frame }]

known:
  - inherit

  # These races are inherited. The toggled jump lengthens them, and so does the exit stub's new branch.
  - &baseline-prologue
    unwinder: &both [jit, gecko]
    verdict: [skipped, truncated]
    in: prologue
    function: baseline
    missing: top-script
    at-most: &prologue { x86_64: 6, aarch64: 9 }
    reason: A baseline callee takes its caller's place until it has stored the last profiling frame.
  - &interpreter-prologue
    unwinder: *both
    verdict: wrong
    in: prologue
    function: baseline-interpreter
    missing: top-script
    extra: baseline-interpreter
    at-most: *prologue
    reason: Until then, a callee in the baseline interpreter gives its caller that tier.
  - { <<: *baseline-prologue, under: starts-off, at-most: &tested { x86_64: 10, aarch64: 13 } }
  - { <<: *interpreter-prologue, under: starts-off, at-most: *tested }

  - &false-tier
    unwinder: *both
    verdict: wrong
    in: exit-stub
    missing: none
    extra: top-script
    at-most: { x86_64: { windows: 42, default: 39 }, aarch64: 38 }
    reason: In shared glue, the frame that is leaving or moving gets a tier that it never had.
  - { <<: *false-tier, under: starts-off, at-most: { x86_64: { windows: 46, default: 43 }, aarch64: 42 } }

  - unwinder: gecko
    verdict: wrong
    in: prologue
    function: [baseline-interpreter, baseline]
    under: activation
    missing: none
    extra: activation
    at-most: { x86_64: 12, aarch64: 15 }
    reason: The function that owns an activation shows until its first JIT frame is recorded.

  # The rest are this design's own.
  - unwinder: *both
    verdict: wrong
    under: bailout
    missing: none
    extra: top-script
    reason: >-
      Bailout: while its C++ runs, the frame is named by Ion's last call site, with what was inlined
      there, or else gets the fallback's tier.

  - &after-import
    unwinder: *both
    verdict: [skipped, truncated]
    above: &entries [entry, wasm-entry]
    jit-frame: [calls-untracked, ion-ic]
    after: &cleared [script-from-wasm-to-js, rectifier-from-wasm-to-js]
    missing: &scripts [baseline-interpreter, baseline, ion, wasm]
    reason: >-
      Wasm import: the exit stub takes the fast exit for an entry from C++, and clears the last profiling
      frame. The activation counts as empty until the script that called wasm calls a script or returns.

  - <<: *after-import
    after: runtime::find_handler
    reason: "Wasm catch: the jump to a handler in wasm clears it too."
  - <<: *after-import
    after: profiler-started
    reason: The profiler's start passes over an activation that has left by wasm, so it is null there too.

  - unwinder: *both
    verdict: [skipped, truncated]
    in: [exit-stub, bailout, osr, resume]
    above: *entries
    after: calls-untracked
    missing: *scripts
    reason: It stays null while that script leaves, changes tier or resumes a generator.

  - unwinder: *both
    verdict: [skipped, truncated]
    under: bailout
    above: *entries
    after: calls-untracked
    missing: *scripts
    reason: And while its bailout first calls C++.

  - &in-import
    unwinder: *both
    verdict: [skipped, truncated]
    in: [prologue, exit-stub, rectifier, resume]
    above: *entries
    under: wasm-to-js
    called-by: &import [wasm-to-js, rectifier]
    missing: *scripts
    reason: >-
      Wasm import: no wasm frame is ever the last profiling frame, so the frames of wasm are lost until the
      import has stored its own, and again once it is leaving.

  - <<: *in-import
    verdict: wrong
    in: [prologue, rectifier, resume]
    extra: [baseline-interpreter, baseline, ion]
    reason: Meanwhile the script that called wasm is named by the import's pc, or by a stale call site.

  - unwinder: *both
    verdict: [skipped, truncated]
    above: *entries
    jit-frame: [unrecorded, after-unrecorded]
    missing: *scripts
    reason: An activation that counts as empty for code with a dummy entry loses its frames of wasm too.

  - unwinder: *both
    verdict: [skipped, truncated]
    in: unlinked
    function: js-to-wasm
    under: baseline-stub
    missing: *scripts
    at-most: { x86_64: 2, aarch64: 4 }
    reason: "Wasm entry: while the stub has no frame, the walk cannot get past the baseline stub that called it."

  - &owner-shows
    unwinder: gecko
    verdict: wrong
    above: *entries
    jit-frame: [calls-untracked, ion-ic]
    missing: none
    extra: activation
    reason: The function that owns an activation shows while that counts as empty.
  - { <<: *owner-shows, jit-frame: null, in: [exit-stub, bailout, osr, resume, js-to-wasm], after: calls-untracked }
  - { <<: *owner-shows, jit-frame: null, under: bailout }
  - { <<: *owner-shows, jit-frame: null, in: [prologue, exit-stub, rectifier, resume], under: wasm-to-js, called-by: *import }
