description: >-
  A native walk that stops at JIT code goes on from the return address and the frame pointer that the
  entry frame saved, so `gecko` needs the place of each.
extends: win64-resume-points-fixed
engine: spidermonkey-frame-pointers
functions:
  inner: { body: [call: leaf] }
only: [leaf, main]
expect: { gecko: exact }
