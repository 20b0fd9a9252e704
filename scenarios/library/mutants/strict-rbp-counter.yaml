description: "`rbp-counter-broken`, whose table must say when rbp is back."
extends: rbp-counter-broken
sampler: copy
all-registers: dwarf
expect:
  frame-pointer: null
  framehop:
    - verdict: [skipped, truncated]
      in: [f+3, f+4, f+8, rounds, f+21]
      reason: It does not track rax, which holds the CFA.
