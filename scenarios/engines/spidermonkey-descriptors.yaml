description: SpiderMonkey as of Firefox 97, where a frame's descriptor gives the distance to its caller.
extends: spidermonkey-frame-pointers

# Only baseline frames and their stubs use the frame register, and on aarch64 it is not x29.
registers:
  frame: { aarch64: x23 }

descriptor: { header-words: [4, 6], size: [8, 31], argument-count: null }

frames:
  interpreter:
    # A resumed generator gets no entry on the label stack.
    resume: [push-marker]
    yield: [pop-entry]

  baseline-interpreter: &baseline
    slots: [arguments, this, argument-count, callee-token, descriptor, return-address, saved-fp, reserved: 9]
    address: return-address
    # The aarch64 entry trampoline forgets the bookkeeping.
    osr-enter: { aarch64: [] }
  baseline: *baseline

  ion:
    slots: &js-slots [arguments, this, argument-count, callee-token, descriptor, return-address]
    frame-pointer: null
    clobbers: { aarch64: [x23] }

  entry:
    # On aarch64 the pair is in the wrong order for a frame record.
    slots:
      x86_64:
        windows: [return-address, saved-fp, rbx, r12, r13, r14, r15, rdi, rsi, reserved: 22]
        default: [return-address, saved-fp, rbx, r12, r13, r14, r15, reserved: 1]
      aarch64: [saved-fp, return-address, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, reserved: 10]
    frame-pointer: { x86_64: saved-fp, aarch64: return-address }

  baseline-stub:
    slots: [descriptor, return-address, stub-pointer, saved-fp]
    address: return-address
    link: saved-fp
    # Nothing reserves x29, so a stub may take it for scratch.
    clobbers: { aarch64: [x29] }

  rectifier:
    type: 4
    slots: *js-slots
    frame-pointer: null

  ion-ic:
    type: 5
    slots: [stub-pointer, descriptor, return-address]
    frame-pointer: null
    code-table: none

  exit:
    type: 6
    slots: [arguments, descriptor, return-address, footer: 0xff]
    frame-pointer: null

known:
  - inherit

  # These races are inherited, and last longer here.
  - &prologue
    unwinder: &both [jit, gecko]
    verdict: [skipped, truncated]
    in: prologue
    function: baseline
    missing: top-script
    at-most: { x86_64: 7, aarch64: 13 }
    reason: A baseline callee takes its caller's place until it has stored the last profiling frame.
  - { <<: *prologue, under: starts-off, at-most: { x86_64: 11, aarch64: 17 } }

  - &false-tier
    unwinder: *both
    verdict: wrong
    in: exit-stub
    missing: none
    extra: top-script
    at-most: { x86_64: { windows: 48, default: 45 }, aarch64: 44 }
    reason: In shared glue, the frame that is leaving or moving gets a tier that it never had.
  - { <<: *false-tier, under: starts-off, at-most: { x86_64: { windows: 52, default: 49 }, aarch64: 48 } }

  - &resumer
    unwinder: *both
    verdict: wrong
    arch: aarch64
    in: resume
    missing: none
    extra: [top, caller]
    at-most: 17
    reason: A generator's frame is named by its resumer's pc until the jump.
  - { <<: *resumer, under: starts-off, at-most: 21 }

  - unwinder: gecko
    verdict: wrong
    in: exit-stub
    under: activation
    missing: none
    extra: activation
    at-most: { x86_64: { windows: 42, default: 39 }, aarch64: 41 }
    reason: The function that owns an activation shows once the last JIT frame is gone.

  # The rest are this design's own.
  - unwinder: *both
    verdict: [skipped, truncated, wrong]
    above: &entries [entry, wasm-entry]
    under: ion-ic
    jit-frame: [ion, ion-ic]
    missing: inlined
    extra: inlined
    reason: >-
      An inline cache has no entry in the code table, so its owner is named by a stale call site, with
      the frames that were inlined there.

  - unwinder: *both
    verdict: wrong
    above: *entries
    under: ion-ic
    jit-frame: [ion, ion-ic]
    missing: ion
    extra: [baseline, baseline-interpreter]
    reason: >-
      The call site that the cache then stores fits nothing, so the owner gets the fallback's tier,
      without its inlined frames.

  - unwinder: *both
    verdict: [skipped, truncated]
    missing: interpreter
    under: resuming
    reason: The interpreter pushes no entry on the label stack for a generator that it resumes.

  - unwinder: *both
    verdict: [skipped, truncated]
    arch: aarch64
    above: osr-entry
    jit-frame: [osr-target, osr]
    missing: [baseline-interpreter, baseline]
    reason: >-
      After OSR from the interpreter the last profiling frame is still null, until a JIT callee
      sets it.

  - unwinder: *both
    verdict: wrong
    arch: aarch64
    above: *entries
    under: baseline-stub
    jit-frame: osr-target
    missing: baseline
    extra: [baseline-interpreter, ion]
    reason: OSR into baseline code leaves the last call site in a tier that the script ran in before.

  - unwinder: frame-pointer
    verdict: wrong
    arch: x86_64
    under: &stub-frames [baseline-stub, bailout]
    missing: [caller-of:baseline-stub, caller-of:bailout]
    extra: garbage
    reason: &stub-pointer A stub frame has its stub pointer where a frame record has the return address.

  - unwinder: gecko
    verdict: wrong
    arch: x86_64
    under: *stub-frames
    missing: none
    extra: garbage
    reason: *stub-pointer

  - unwinder: frame-pointer
    verdict: [truncated, skipped]
    arch: aarch64
    under: [entry, wasm-entry]
    missing: any
    reason: &no-chain >-
      JIT frames are not linked through x29, a stub may overwrite it, and the entry trampoline saves
      it and the return address in the wrong order.

  - unwinder: gecko
    verdict: [truncated, skipped]
    arch: aarch64
    under: [entry, wasm-entry]
    missing: native
    reason: *no-chain
