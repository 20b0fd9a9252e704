# Fuzz with: --unwinder jit
description: Resuming a generator does not store its frame.
extends: spidermonkey-frame-pointers
frames:
  baseline-interpreter: { resume: [] }
  baseline: { resume: [] }
