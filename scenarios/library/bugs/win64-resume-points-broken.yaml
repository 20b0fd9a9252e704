description: On Win64 the native walk stops at JIT code, so stacks start at a label and not at the root.
extends: win64-resume-points-fixed.yaml
unwinders:
  gecko: { resume-points: false }
expect:
  gecko:
    - verdict: skipped
      under: entry
      missing: [vm, run, main, _start]
      reason: JIT code has no unwind tables, and every native frame beyond it is lost.
    - verdict: wrong
      function: activation
      missing: [run, main, _start]
      extra: activation
      reason: The same, while the owner of an empty activation shows.
    - verdict: wrong
      in: exit-stub
      missing: [vm, run, main, _start]
      extra: top-script
      reason: The same, while the tier of a returning script is a guess.
