description: "`dwarf-registers`, where the slot that the return address has left cannot be read."
extends: dwarf-registers
sampler: copy
all-registers: dwarf
expect:
  framehop:
    - verdict: [skipped, truncated]
      in: { x86_64: [f+1, f+6, f+9, f+12], aarch64: [f+8, f+12, f+16, f+20] }
      reason: It tracks neither the register that holds the CFA, nor the one that holds the return address.
