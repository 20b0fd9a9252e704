description: >-
  Frames in the manner of HotSpot in JDK 17, walked as AsyncGetCallTrace walks them.
  docs/hotspot-like.md gives the sources.
extends: native

tables: true

registers:
  caller-sp: { x86_64: r13, aarch64: x19 }

# The thread's JavaFrameAnchor, and its in_deopt_handler.
state:
  runtime: [last-java-sp, last-java-fp, last-java-pc, suppressed]

walk:
  start: [anchor, registers, give-up]
  anchor: { sp: last-java-sp, fp: last-java-fp, pc: last-java-pc }

frames:
  # The template interpreter. It is told its method in a register, and stores that itself.
  interpreted:
    role: script
    shared: true
    slots: [arguments, return-address, saved-fp, sender-sp: caller-sp, last-sp: 0, callee-token, reserved: 6]
    frame-pointer: saved-fp
    code-table: frame-size
    before-call: [set: { last-sp: sp }]

  # Compiled code saves the frame pointer, and does not set it.
  c1: &compiled
    role: script
    slots: [return-address, saved-fp]
    code-table: frame-size
    inlines: true
    bails-out-to: interpreted

  c2:
    <<: *compiled
    clobbers: { x86_64: [rbp], aarch64: [x29] }

  i2c: { role: adapter, slots: [arguments, return-address] }
  c2i: { role: adapter, slots: [return-address] }

  # The call stub, together with its JavaCallWrapper.
  call-stub:
    role: entry
    slots:
      x86_64:
        - return-address
        - saved-fp
        - older-sp: last-java-sp
        - older-fp: last-java-fp
        - older-pc: last-java-pc
        - rbx
        - r12
        - r13
        - r14
        - r15
      aarch64:
        - return-address
        - saved-fp
        - older-sp: last-java-sp
        - older-fp: last-java-fp
        - older-pc: last-java-pc
        - reserved: 1
        - x19
        - x20
    frame-pointer: saved-fp
    code-table: entry
    enter: &clear-anchor [set: { last-java-sp: 0 }]
    leave: [set: { last-java-fp: older-fp, last-java-pc: older-pc, last-java-sp: older-sp }]

  # sp goes in last and comes out first, since it says whether there is an anchor.
  native-wrapper: &wrapper
    slots: [return-address, saved-fp]
    frame-pointer: saved-fp
    code-table: frame-size
    before-call: [set: { last-java-fp: frame, last-java-pc: here, last-java-sp: sp }]
    leave: *clear-anchor

  deopt-blob:
    slots: [return-address, saved-fp]
    frame-pointer: saved-fp

calls:
  - inherit
  - { from: native, to: interpreted, via: [call-stub] }
  - { from: native, to: script, via: [call-stub, i2c] }
  - { from: script, to: native, via: [native-wrapper] }
  - { from: interpreted, to: [c1, c2], via: [i2c] }
  - { from: [c1, c2], to: interpreted, via: [c2i] }
  - { from: script, to: script }

osr:
  - { from: interpreted, to: c1 }
  - { from: interpreted, to: c2 }

resumed-by: callee

# fetch_unroll_info, and then unpack_frames.
bailout:
  start: [add: { suppressed: 1 }, call-runtime: [deopt-blob]]
  finish: [call-runtime: [deopt-blob], add: { suppressed: -1 }]

exceptions:
  uncaught: *clear-anchor

known:
  - inherit

  - unwinder: jit
    verdict: declined
    in: prologue
    function: [interpreted, c1, c2, native-wrapper]
    at-most: { x86_64: 7, aarch64: 9 }
    reason: The frame is not complete, so the sample is given up as unknown_Java.

  - unwinder: jit
    verdict: declined
    in: [i2c, c2i]
    reason: An adapter has no frame, and the code table does not say where its return address is.

  - unwinder: jit
    verdict: declined
    in: call-stub
    reason: With the anchor cleared, the walk finds no Java frame before the entry frame.

  - unwinder: jit
    verdict: declined
    in: [osr, resume]
    reason: The code that builds a frame for another tier is no method's.

  - unwinder: jit
    verdict: declined
    under: bailout
    reason: No sample is taken during a deoptimisation.

  - unwinder: jit
    verdict: [truncated, skipped, wrong]
    in: epilogue
    function: [c1, c2]
    at-most: { x86_64: 2, aarch64: 3 }
    reason: >-
      Nothing says where an epilogue starts. Once sp has moved, the frame's size leads to a word that
      is no return address, or is an older one.

  - unwinder: jit
    verdict: [truncated, skipped, wrong]
    in: epilogue
    function: [interpreted, native-wrapper]
    at-most: { x86_64: 5, aarch64: 4 }
    reason: >-
      The method's slot lies below sp, and then the restored frame pointer is taken for this frame's. Under compiled code it is an older
      frame's, or no address at all.

  - unwinder: jit
    verdict: truncated
    in: runtime::find_handler
    at-most: { x86_64: 2, aarch64: 2 }
    reason: The anchor is cleared before the jump to the handler.
