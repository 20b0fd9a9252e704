# Bug 1057082, comment 63. The exit stub goes back to the older activation's frame as in comment 36.
description: With one last profiling frame for the thread, a new activation repeats the older one's frames.
extends: activation-race-fixed.yaml
override:
  state:
    runtime: [inherit, last-profiling-frame, last-profiling-call-site]
    activation: [previous, exit-frame, older-frame, older-call-site]
  frames:
    activation:
      enter:
        - set: { previous: profiling-activation, exit-frame: 0 }
        - set: { older-frame: last-profiling-frame, older-call-site: last-profiling-call-site }
        - set: { profiling-activation: activation }
  exit-stub:
    on-entry: [set: { last-profiling-call-site: older-call-site, last-profiling-frame: older-frame }]
expect:
  jit:
    - known
    - verdict: wrong
      under: sort
      in: [activation, entry, prologue, exit-stub]
      missing: none
      extra: [inner, outer]
      reason: >-
        The new activation is published while the last profiling frame is in the older one, whose
        frames are walked from there and again from its exit frame.
