# Bug 1513088, comment 8, which leaves it to bug 1515229.
description: The walker drops two frames that it takes for its own, so time lands on a caller.
extends: windows-arm64-fixed.yaml
unwinders:
  gecko: { skip-frames: 2 }
only: hash
expect:
  gecko: [{ verdict: skipped, missing: [hash, layout] }]
