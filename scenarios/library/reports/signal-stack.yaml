# https://github.com/dotnet/runtime/pull/127066
# https://github.com/ziglang/zig/pull/4400
description: >-
  A handler runs on a signal stack. A walker that keeps to one stack's bounds, or wants sp to rise at
  each step, ends at the signal frame.
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [call: f] }
  f: { body: [work: 1] }
  handler: { body: [work: 1] }
signals: { at: f, handler: handler, own-stack: true }
all-registers: dwarf
expect:
  dwarf: exact
  frame-pointer:
    - known
    - { verdict: truncated, under: f, after: handler, reason: The next frame record is on another stack. }
