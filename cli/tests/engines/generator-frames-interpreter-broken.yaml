# Fuzz with: --unwinder jit
description: The C++ interpreter pushes no entry for a resumed generator.
extends: spidermonkey-frame-pointers
frames:
  interpreter: { resume: [push-marker], yield: [pop-entry] }
