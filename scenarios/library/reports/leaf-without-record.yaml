# https://github.com/mstange/samply/issues/2
description: >-
  A leaf's return address is only in x30, so a frame-pointer walk skips its caller. Always adding x30
  is no cure: in `a`, it repeats the caller before the call and is stale after it.
arch: aarch64
os: [linux, macos, windows]
engine: native
functions:
  main: { body: [call: a] }
  a: { body: [work: 1, call: f, work: 1] }
  f: { asm: "add x0, x0, #1; ret" }
expect:
  dwarf: { linux: exact, macos: exact }
  windows: { windows: exact }
  frame-pointer:
    - known
    - { verdict: skipped, missing: caller, in: f, reason: x29 is the caller's. }
