# https://github.com/parca-dev/parca-agent/pull/2016
# https://github.com/thlorenz/flamegraph/issues/18
# https://github.com/janestreet/magic-trace/pull/116
description: >-
  Code is freed, and code with another frame size takes its address. The reports are of stale names;
  a walker that caches rules by address fails here in the same way.
engine: ideal
override: { tables: true }
functions:
  main: { body: [call: a] }
  a: { kind: baseline, body: [call: old, discard: old, call: new] }
  old: { kind: ion, body: [work: 2] }
  new: { kind: baseline, reuses: old, body: [work: 2] }
only: [old, new]
expect:
  dwarf: exact
  jit: exact
