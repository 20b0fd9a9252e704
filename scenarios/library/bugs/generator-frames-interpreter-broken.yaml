# Bug 1774848, a real defect with the symptom of bug 1642783. It models that symptom: nothing shows
# that this caused the report.
description: The C++ interpreter pushes no entry for a resumed generator, so its time lands on `next`.
extends: generator-frames-interpreter-fixed.yaml
override:
  frames:
    interpreter: { resume: [push-marker], yield: [pop-entry] }
expect:
  jit:
    - verdict: skipped
      in: interpreter
      missing: generator
      reason: The label stack is all that tells of an interpreted script.
