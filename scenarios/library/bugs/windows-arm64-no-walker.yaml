# Bug 1513088, comment 7. It models the symptom: the thread does not say why StackWalk64 failed.
description: A native walker that fails at once leaves nothing but labels.
extends: windows-arm64-fixed.yaml
unwinders:
  gecko: { native: none }
only: hash
expect:
  gecko: [{ verdict: skipped, missing: native }]
