description: C++ that may use x29 for scratch, and a profiler that walks it by its unwind tables.
extends: native
state:
  runtime: [label-stack, label-count]
label: { enter: [push-label], leave: [pop-entry] }
frames:
  native-scratch-fp:
    role: native
    slots: { aarch64: [return-address, x29], x86_64: [return-address, rbp] }
    clobbers: { aarch64: [x29], x86_64: [rbp] }
unwinders:
  gecko: { native: windows }
