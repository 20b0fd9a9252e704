description: SpiderMonkey 102, whose frames have descriptors, as Debian 12 ships it.
extends: spidermonkey/common.yaml
debian:
  suite: bookworm
  packages: [libmozjs-102-0, libmozjs-102-dev, libc6, libstdc++6, libgcc-s1, zlib1g, libreadline8, libtinfo6]
variables: { VERSION: "102" }

known:
  - &prologue
    verdict: skipped
    under: [calling, getting, importing, inlining, invalidating, resuming]
    at-most: { x86_64: 4, aarch64: 8 }
    reason: "Baseline prologue: the callee takes its caller's place until it has stored the last profiling frame."
  # It is counted apart, since the stops of an inline cache can come just before.
  - { <<: *prologue, verdict: truncated }

  - inherit

  - verdict: [skipped, wrong]
    under: getting
    after: inlining
    extra: inlined
    reason: "Inline cache: Ion's has no entry in the code table, so its owner has the inlined frames of another site."

  - verdict: skipped
    after: getting-interpreter
    reason: "Inline cache: that lasts while the interpreter runs the getter, and all that it calls."

  - verdict: [skipped, truncated]
    after: resuming-interpreter
    missing: any
    reason: "Interpreted generator: it gets no entry on the label stack."

  - verdict: [skipped, truncated]
    arch: aarch64
    after: [osr-baseline, osr-baseline-interpreter]
    reason: "After OSR: the last profiling frame stays null until a JIT callee sets it."

  - verdict: crashed
    arch: aarch64
    under: [throwing, caught]
    after: running-wasm
    reason: "Wasm catch: the iterator fails a release assertion until the next call into C++."
