description: "`dwarf-expressions` under framehop, which needs the last row to find the caller again."
extends: dwarf-expressions
arch: x86_64
only: f
registers: false
expect:
  framehop:
    - verdict: skipped
      in: [f+5, f+9, f+13, f+14, f+36]
      missing: caller
      reason: It does not track r10, which holds the CFA, and falls back on rbp, which is the caller's.
