description: Frames that `jit` walks exactly at every instruction. docs/ideal.md gives the rules.
extends: native

state:
  runtime: [profiling-activation, label-stack, label-count]
  activation: [previous, exit-frame]

frames:
  interpreter:
    role: interpreter
    slots: &record [return-address, saved-fp]
    frame-pointer: saved-fp
    enter: [push-marker, push-script]
    leave: [pop-entry, pop-entry]
    # The flag stays until the entry is popped.
    before-osr: [flag-osr]

  # The only frame that must say which script it runs.
  baseline-interpreter:
    role: script
    shared: true
    slots: &script-slots [arguments, callee-token, return-address, saved-fp]
    frame-pointer: saved-fp
    code-table: fixed-shape

  baseline:
    role: script
    slots: *script-slots
    frame-pointer: saved-fp
    code-table: fixed-shape

  ion:
    role: script
    slots: *script-slots
    frame-pointer: saved-fp
    code-table: fixed-shape
    inlines: true
    bails-out-to: baseline-interpreter

  wasm:
    role: script
    slots: *record
    frame-pointer: saved-fp
    code-table: fixed-shape

  # The activation is filled in before it is published.
  entry:
    role: entry
    slots: [return-address, saved-fp, activation]
    frame-pointer: saved-fp
    code-table: fixed-shape
    enter: [set: { previous: profiling-activation, exit-frame: 0, profiling-activation: activation }]
    leave: [set: { profiling-activation: previous }]

  baseline-stub: &stub
    slots: [return-address, saved-fp, stub-pointer]
    frame-pointer: saved-fp
    code-table: fixed-shape

  ion-ic: *stub

  rectifier:
    role: rectifier
    slots: *script-slots
    frame-pointer: saved-fp
    code-table: fixed-shape

  # The footer keeps a C++ callee's stack pointer below this frame's address, which a merge needs.
  exit:
    slots: [return-address, saved-fp, footer: 0]
    frame-pointer: saved-fp
    code-table: fixed-shape
    enter: [set: { exit-frame: frame }]

calls:
  - { from: &cpp [native, interpreter], to: *cpp }
  - { from: *cpp, to: script, when: too-few-arguments, via: [entry, rectifier] }
  - { from: *cpp, to: script, via: [entry] }

  - { from: &optimised [ion, wasm], to: *cpp, when: accessor, via: [ion-ic, exit] }
  - { from: *optimised, to: *cpp, via: [exit] }
  - { from: *optimised, to: script, when: [accessor, too-few-arguments], via: [ion-ic, rectifier] }
  - { from: *optimised, to: script, when: accessor, via: [ion-ic] }
  - { from: *optimised, to: script, when: too-few-arguments, via: [rectifier] }
  - { from: *optimised, to: script }

  - { from: script, to: *cpp, via: [baseline-stub, exit] }
  - { from: script, to: script, when: resume }
  - { from: script, to: script, when: too-few-arguments, via: [baseline-stub, rectifier] }
  - { from: script, to: script, via: [baseline-stub] }

osr:
  - { from: interpreter, to: baseline-interpreter }
  - { from: interpreter, to: baseline }
  - { from: baseline-interpreter, to: baseline }
  - { from: baseline, to: ion }

resumed-by: callee

label: { enter: [push-label], leave: [pop-entry] }

unwinders:
  gecko: { native: { windows: windows, default: dwarf } }

tables: true

known: []
