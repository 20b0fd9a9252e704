description: >-
  Frames in the manner of V8 before version 8.9: a type marker in each frame that runs no script, an
  arguments adaptor, and arguments popped by the callee. It keeps no state for a profiler.
extends: native

tables: true

frames:
  ignition:
    role: script
    shared: true
    slots: &script-slots [arguments, this, callee-token, return-address, saved-fp, context: 0]
    frame-pointer: saved-fp
    pops-arguments: true

  turbofan:
    role: script
    slots: *script-slots
    frame-pointer: saved-fp
    pops-arguments: true
    inlines: true
    bails-out-to: ignition

  # A marker is a small integer shifted left, where a script's frame has a pointer to its context.
  js-entry:
    role: entry
    slots:
      x86_64: [return-address, saved-fp, marker: 2, rbx, r12, r13, r14, r15]
      aarch64: [return-address, saved-fp, marker: 2, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28]
    frame-pointer: saved-fp

  # The callee pops as many arguments as it has parameters, so any other count needs this between.
  arguments-adaptor:
    role: rectifier
    slots: [arguments, this, callee-token, return-address, saved-fp, marker: 38, argument-count]
    frame-pointer: saved-fp
    pops-arguments: true

  c-entry:
    slots: [arguments, return-address, saved-fp, marker: 6]
    frame-pointer: saved-fp
    pops-arguments: true

calls:
  - inherit
  - { from: native, to: script, when: argument-mismatch, via: [js-entry, arguments-adaptor] }
  - { from: native, to: script, via: [js-entry] }
  - { from: script, to: native, via: [c-entry] }
  - { from: script, to: script, when: argument-mismatch, via: [arguments-adaptor] }
  - { from: script, to: script }

osr:
  - { from: ignition, to: turbofan }

resumed-by: callee
