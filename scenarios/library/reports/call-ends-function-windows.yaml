# https://github.com/dotnet/runtime/pull/102258
extends: call-ends-function.yaml
description: >-
  The return address has no .pdata entry. A walker that looks it up there takes the caller for a
  leaf, and loops.
arch: aarch64
os: windows
only: [f, die]
registers: true
expect:
  windows: exact
