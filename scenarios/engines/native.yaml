description: C++ frames and no JIT. The other engines extend it.

frames:
  native:
    role: native
    slots:
      x86_64: [return-address, saved-fp, rbx]
      aarch64: [return-address, saved-fp, x19, x20]
    frame-pointer: saved-fp
    keeps-value-in: &value { x86_64: rbx, aarch64: x19 }

  # As -fomit-frame-pointer makes them.
  native-no-fp:
    role: native
    slots:
      x86_64: [return-address, rbx]
      aarch64: [return-address, x19]
    keeps-value-in: *value

  # No frame at all, so it can make no call but a tail call.
  native-leaf:
    role: native
    slots: []

calls:
  - { from: native, to: native }

unwinders:
  gecko: { native: frame-pointer }

known:
  - unwinder: [frame-pointer, gecko]
    verdict: [skipped, truncated]
    missing: caller-of:unlinked
    reason: >-
      In a function with no frame record, or none yet, the frame pointer is still the caller's. The
      walk goes on from there, and never sees the return address into that caller.
