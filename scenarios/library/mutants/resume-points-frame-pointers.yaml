description: >-
  A native walk that stops at JIT code goes on from the return address and the frame pointer that an
  entry frame saved, for JavaScript or for wasm, so `gecko` needs the place of each.
extends: win64-resume-points-fixed
engine: spidermonkey-frame-pointers
functions:
  inner: { kind: wasm, body: [call: leaf] }
only: [leaf, main]
expect: { gecko: exact }
