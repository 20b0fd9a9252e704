# yaml-language-server: $schema=../schemas/scenario.json
description: C++ calls baseline code, which calls optimised code, which calls out to C++.
engine: ../engines/my-jit.yaml

# The run calls `main`. Each function has one of the engine's kinds of frame, and a list of steps.
functions:
  main: { kind: native, body: [call: outer] }
  outer: { kind: baseline, body: [work: 2, call: inner] }
  inner: { kind: ion, body: [call: sin] }
  sin: { kind: native, body: [work: 3] }

# The unwinders to run. `exact` demands the true stack at every instruction, and `known` allows the
# faults that the engine lists.
expect:
  jit: known
  frame-pointer: known
