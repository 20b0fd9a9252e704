description: SpiderMonkey as of Firefox 115, where every JIT frame has a frame pointer.
extends: native

registers:
  stack: { aarch64: x28 }

state:
  runtime: [profiling-activation, profiling, suppressed, label-stack, label-count]
  activation: [previous, exit-frame, last-profiling-frame, last-profiling-call-site]

descriptor: { type: [0, 3], argument-count: [5, 31] }

frames:
  # js::RunScript and js::Interpret as one function, which is called again for each script.
  interpreter:
    role: interpreter
    slots: [return-address, saved-fp]
    frame-pointer: saved-fp
    enter: [push-marker, push-script]
    leave: [pop-entry, pop-entry]
    before-osr: [flag-osr]
    after-osr: [unflag-osr]

  baseline-interpreter:
    role: script
    shared: true
    type: 1
    slots: &baseline-slots [arguments, this, callee-token, descriptor, return-address, saved-fp, reserved: 9]
    frame-pointer: saved-fp
    tracked: true
    enter: &enter-frame [set: { last-profiling-frame: frame, last-profiling-call-site: 0 }]
    resume: &resume-frame [set: { last-profiling-frame: frame }]

  baseline:
    role: script
    type: 1
    slots: *baseline-slots
    frame-pointer: saved-fp
    tracked: true
    enter: *enter-frame
    resume: *resume-frame

  ion:
    role: script
    type: 0
    slots: &js-slots [arguments, this, callee-token, descriptor, return-address, saved-fp]
    frame-pointer: saved-fp
    inlines: true
    bails-out-to: baseline-interpreter
    tracked: true
    enter: *enter-frame
    before-call: &note-call-site [set: { last-profiling-call-site: here }]
    code-table-when-off: dummy

  wasm:
    role: script
    slots: [return-address, saved-fp]
    frame-pointer: saved-fp
    real-stack-pointer: true
    code-table: fixed-shape

  # The C++ function that owns a JitActivation. It is published last, and unpublished first.
  activation:
    role: native-glue
    slots: [return-address, saved-fp, activation]
    frame-pointer: saved-fp
    enter:
      - set: { previous: profiling-activation }
      - set: { exit-frame: 0, last-profiling-frame: 0, last-profiling-call-site: 0 }
      - set: { profiling-activation: activation }
    leave: [set: { profiling-activation: previous }]

  # EnterJIT.
  entry:
    role: entry
    type: 3
    slots: &entry-slots
      x86_64:
        windows: [return-address, saved-fp, rbx, r12, r13, r14, r15, rdi, rsi, reserved: 22]
        default: [return-address, saved-fp, rbx, r12, r13, r14, r15, reserved: 1]
      aarch64: [return-address, saved-fp, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, reserved: 10]
    frame-pointer: saved-fp

  # A baseline inline cache that calls. It turns the return address that it got into a header.
  baseline-stub:
    type: 2
    slots: [descriptor, return-address, saved-fp, stub-pointer]
    header-by: callee
    frame-pointer: saved-fp

  rectifier:
    role: rectifier
    type: 5
    slots: *js-slots
    frame-pointer: saved-fp

  # An Ion inline cache that calls an accessor.
  ion-ic:
    type: 6
    slots: [stub-pointer, descriptor, return-address, saved-fp]
    entered-by: jump
    frame-pointer: saved-fp
    before-call: *note-call-site
    code-table: entry

  # A VM wrapper. The exit frame is not cleared when it returns.
  exit:
    type: 7
    slots: [arguments, descriptor, return-address, saved-fp, footer: 0xff]
    frame-pointer: saved-fp
    pops-arguments: true
    enter: [set: { exit-frame: frame }]

  wasm-entry:
    role: entry
    slots: *entry-slots
    frame-pointer: saved-fp
    code-table: fixed-shape

  wasm-exit:
    slots: [return-address, saved-fp]
    frame-pointer: saved-fp
    real-stack-pointer: true
    code-table: fixed-shape
    enter: [set: { exit-frame: tagged-frame }]
    leave: [set: { exit-frame: 0 }]

calls:
  - { from: &cpp [native, interpreter], to: *cpp }

  # Wasm and JavaScript call each other through C++, so each has activations of its own.
  - { from: wasm, to: wasm }
  - { from: wasm, to: *cpp, via: [wasm-exit] }
  - { from: wasm, to: script, when: too-few-arguments, via: [wasm-exit, activation, entry, rectifier] }
  - { from: wasm, to: script, via: [wasm-exit, activation, entry] }
  - { from: *cpp, to: wasm, via: [activation, wasm-entry] }
  - { from: ion, to: wasm, via: [exit, activation, wasm-entry] }
  - { from: script, to: wasm, via: [baseline-stub, exit, activation, wasm-entry] }

  - { from: *cpp, to: script, when: too-few-arguments, via: [activation, entry, rectifier] }
  - { from: *cpp, to: script, via: [activation, entry] }

  - { from: ion, to: *cpp, when: accessor, via: [ion-ic, exit] }
  - { from: ion, to: *cpp, via: [exit] }
  - { from: ion, to: script, when: resume, via: [exit, activation, entry] }
  - { from: ion, to: script, when: [accessor, too-few-arguments], via: [ion-ic, rectifier] }
  - { from: ion, to: script, when: accessor, via: [ion-ic] }
  - { from: ion, to: script, when: too-few-arguments, via: [rectifier] }
  - { from: ion, to: script }

  # Baseline code and the baseline interpreter.
  - { from: script, to: *cpp, via: [baseline-stub, exit] }
  - { from: script, to: script, when: resume }
  - { from: script, to: script, when: too-few-arguments, via: [baseline-stub, rectifier] }
  - { from: script, to: script, via: [baseline-stub] }

osr:
  - { from: interpreter, to: baseline-interpreter }
  - { from: interpreter, to: baseline }
  - { from: baseline-interpreter, to: baseline }
  - { from: baseline, to: ion }

exit-stub:
  on-frame: [set: { last-profiling-call-site: return-address, last-profiling-frame: frame }]
  on-entry: [set: { last-profiling-call-site: 0, last-profiling-frame: 0 }]

bailout:
  start: [set: { last-profiling-frame: frame }]
  finish: [set: { last-profiling-frame: frame }]

exceptions:
  catch: [set: { last-profiling-frame: frame, exit-frame: 0 }]
  uncaught: [set: { last-profiling-frame: 0, exit-frame: 0 }]

label: { enter: [push-label], leave: [pop-entry] }
suppress: { enter: [add: { suppressed: 1 }], leave: [add: { suppressed: -1 }] }
profiler-start:
  each-activation: [set: { last-profiling-frame: frame, last-profiling-call-site: 0 }]

unwinders:
  gecko: { resume-points: { x86_64: true } }

# A race has `at-most`, the longest path through its code today. A fault without it lasts for as long
# as a callee runs, or grows with the frames, arguments, loop counters or handlers that are copied.
known:
  - inherit

  - &baseline-prologue
    unwinder: &both [jit, gecko]
    verdict: [skipped, truncated]
    in: prologue
    function: baseline
    missing: top-script
    # With signed return addresses, aarch64 takes 8. Without, 7.
    at-most: &prologue { x86_64: 5, aarch64: 8 }
    reason: >-
      Until the prologue has stored the last profiling frame, that is still the caller's. A pc in
      baseline code is accepted without a check of its script, so the callee takes the caller's place.

  - &interpreter-prologue
    unwinder: *both
    verdict: wrong
    in: prologue
    function: baseline-interpreter
    missing: top-script
    extra: baseline-interpreter
    at-most: *prologue
    reason: >-
      Until the prologue has stored the last profiling frame, that is still the caller's. The pc is in
      the baseline interpreter, so the caller is reported in that tier, without its inlined frames.

  # Where the profiler can be off, bookkeeping first tests whether it is on.
  - { <<: *baseline-prologue, under: starts-off, at-most: &tested { x86_64: 9, aarch64: 12 } }
  - { <<: *interpreter-prologue, under: starts-off, at-most: *tested }

  # JavaScript makes no tail calls, but a scenario may. One keeps the exit stub's books, and then slides its frame.
  - <<: *baseline-prologue
    in: tail-call
    at-most: null
    reason: A tail call stores its caller as the last profiling frame, and then takes that one's place.
  - <<: *interpreter-prologue
    in: tail-call
    at-most: null
    reason: A tail call stores its caller as the last profiling frame, and then gives that one its own tier.

  - &false-tier
    unwinder: *both
    verdict: wrong
    in: [bailout, osr]
    missing: none
    extra: top-script
    reason: >-
      Shared glue has no entry in the code table, and the last call site is null, stale or already
      the caller's. The frame that is leaving or moving gets a tier that it never had.
  # Inside a function on x86-64 Windows, a jump takes two instructions.
  - { <<: *false-tier, in: exit-stub, at-most: { x86_64: { windows: 38, default: 35 }, aarch64: 34 } }
  - <<: *false-tier
    in: exit-stub
    under: starts-off
    at-most: { x86_64: { windows: 42, default: 39 }, aarch64: 38 }

  - &resumer
    unwinder: *both
    verdict: wrong
    in: resume
    missing: none
    extra: [top, caller]
    at-most: { x86_64: { windows: 13, default: 12 }, aarch64: 16 }
    reason: >-
      The resuming code stores the generator's frame before it jumps there, so that frame is named
      by the resumer's pc: the resumer shows twice, or the generator in the wrong tier.
  - { <<: *resumer, under: starts-off, at-most: { x86_64: { windows: 17, default: 16 }, aarch64: 20 } }

  - unwinder: *both
    verdict: wrong
    # Only the youngest activation is walked from its last profiling frame and call site.
    above: &entries [entry, wasm-entry]
    jit-frame: baseline-interpreter
    missing: baseline-interpreter
    extra: [baseline, ion]
    reason: >-
      Baseline code never stores a call site. While a stub or C++ runs, a script that has compiled
      code is taken to be in it, even if a bailout has left it in the baseline interpreter.

  - unwinder: *both
    verdict: wrong
    above: *entries
    under: resuming
    jit-frame: baseline
    missing: baseline
    extra: baseline-interpreter
    reason: >-
      A resume does not clear the last call site. If that is in the baseline interpreter, it is
      accepted for the generator's frame while a stub or C++ runs.

  - unwinder: *both
    verdict: wrong
    above: *entries
    under: baseline-stub
    jit-frame: catching
    after: runtime::find_handler
    missing: in:catching
    extra: baseline-interpreter
    reason: >-
      Nor does a catch. A call site that the exception has left behind in the baseline interpreter is
      accepted for the catching frame while a stub or C++ runs.

  - unwinder: *both
    verdict: [skipped, truncated, wrong]
    in: runtime::find_handler
    above: *entries
    missing: [baseline-interpreter, baseline, ion, wasm]
    extra: top-script
    at-most: &handler { x86_64: 22, aarch64: { windows: 26, default: 24 } }
    reason: >-
      The handler stores the catching frame while the frames that the exception passes through are
      still on the stack, and leaves the last call site in one of those.

  - unwinder: *both
    verdict: wrong
    in: after-osr
    missing: none
    extra: interpreter
    at-most: { x86_64: 4, aarch64: 5 }
    reason: >-
      The OSR flag is cleared before the entry is popped, so a script that has returned comes back.

  - unwinder: *both
    verdict: [skipped, truncated]
    missing: in:unrecorded
    reason: Ion code compiled while the profiler was off has a dummy entry, so its frame has no name.

  - unwinder: *both
    verdict: wrong
    above: *entries
    jit-frame: unrecorded
    missing: in:unrecorded
    extra: [baseline-interpreter, baseline]
    reason: Until such code has stored a call site, its frame gets the fallback's tier while C++ runs.

  - unwinder: *both
    verdict: [skipped, truncated]
    above: *entries
    jit-frame: [unrecorded, after-unrecorded]
    missing: [baseline-interpreter, baseline, ion]
    reason: >-
      While the pc or the last call site is in such code, the activation counts as empty. Only a
      call or a return is sure to move the call site, so it outlasts a bailout, a catch, a resume or an OSR.

  - unwinder: *both
    verdict: declined
    under: starts-off
    until: profiler-started
    reason: No sample is taken before the profiler starts.

  - unwinder: *both
    verdict: declined
    under: suppressed
    reason: No sample is taken while sampling is suppressed.

  - &owner-shows
    unwinder: gecko
    verdict: wrong
    in: [entry, wasm-entry, rectifier, tail-call]
    under: activation
    missing: none
    extra: activation
    reason: >-
      The function that owns an activation is hidden only behind that activation's JIT frames. Before
      the first is recorded and after the last is gone, it shows.
  - { <<: *owner-shows, in: activation, at-most: { x86_64: 12, aarch64: 14 } }
  - <<: *owner-shows
    in: prologue
    function: [baseline-interpreter, baseline, ion, wasm]
    at-most: { x86_64: 11, aarch64: 14 }
  - { <<: *owner-shows, in: exit-stub, at-most: { x86_64: { windows: 41, default: 38 }, aarch64: 39 } }
  - { <<: *owner-shows, in: runtime::find_handler, at-most: *handler }

  - unwinder: gecko
    verdict: wrong
    under: unrecorded
    missing: none
    extra: activation
    reason: It also shows if its activation has only frames with no name, or counts as empty for one.

  - unwinder: gecko
    verdict: wrong
    above: *entries
    jit-frame: after-unrecorded
    missing: none
    extra: activation
    reason: And while a last call site that such a frame has left behind makes the activation count as empty.

  - unwinder: gecko
    verdict: skipped
    arch: aarch64
    in: unlinked
    under: wasm-exit
    jit-frame: wasm
    missing: top
    reason: >-
      Until the callee of a wasm exit has pushed something, its stack pointer is the exit frame's
      address. The merge takes it for JIT code, and hides it.
