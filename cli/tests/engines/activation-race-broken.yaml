# Fuzz with: --unwinder jit
description: The thread has one last profiling frame for all its activations.
extends: spidermonkey-frame-pointers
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
