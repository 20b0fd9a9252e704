# Bug 1513088. The thread never establishes why the walk of frame pointers failed, so this models the
# symptom: `layout` saves x29 and uses it for scratch, which its unwind table describes.
description: On arm64 Windows the profiler walks native frames by their unwind tables.
arch: aarch64
os: windows
override:
  frames:
    native-scratch-fp: { role: native, slots: [return-address, x29], clobbers: [x29] }
functions:
  main:   { body: [label: { name: XRE_main, body: [call: events] }] }
  events: { body: [label: { name: ProcessEvent, body: [call: layout] }] }
  layout: { kind: native-scratch-fp, body: [repeat: { times: 80, body: [work: 4, call: hash] }] }
  hash:   { kind: native-leaf, tables: false, body: [work: 4] }
unwinders:
  gecko: { native: windows }
expect:
  gecko: exact
