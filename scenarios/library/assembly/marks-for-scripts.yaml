description: >-
  An interpreter runs a script under a label, and tells only the oracle. A profiler that cannot see
  either frame is inexact wherever that frame has settled.
functions:
  main: { body: [call: interpret] }
  interpret:
    asm: |
      .mark_push_label "Evaluate"
      nop
      .mark_settle
      labelled: nop
      .mark_push_script greet, interpreter
      nop
      .mark_settle
      running: nop
      .mark_change_tier baseline
      moving: nop
      .mark_settle
      compiled: nop
      .mark_leave
      leaving: nop
      .mark_pop
      nop
      .mark_unwind_to 0
      done: ret
  greet: { kind: interpreter }
unwinders:
  gecko: { native: dwarf }
expect:
  gecko:
    - { verdict: skipped, in: [labelled, moving, leaving], missing: Evaluate }
    - { verdict: skipped, in: [running, compiled], missing: [Evaluate, greet] }
  jit:
    - { verdict: truncated, in: [running, compiled], missing: greet }
