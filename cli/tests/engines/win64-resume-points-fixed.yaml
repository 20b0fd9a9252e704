description: A native walk that stops at JIT code, and goes on from resume points.
extends: ideal
unwinders:
  windows: { stop-at-jit: true }
  gecko: { resume-points: true }
known:
  - unwinder: gecko
    verdict: [truncated, skipped]
    in: [entry, unlinked]
    missing: native
    reason: An activation gives no resume point until its oldest script has a whole frame.

  - unwinder: gecko
    verdict: [truncated, skipped]
    under: rectifier
    missing: native
    reason: An activation that was entered through the rectifier gives no resume point.
