description: SpiderMonkey 128, where every frame has a frame pointer, as Debian 13 ships it.
extends: spidermonkey/common.yaml
debian:
  suite: trixie
  packages: [libmozjs-128-0, libmozjs-128-dev, libc6, libstdc++6, libgcc-s1, zlib1g, libreadline8t64, libtinfo6]
variables: { VERSION: "128" }

known:
  - verdict: [skipped, truncated]
    under: [calling, getting, importing, inlining, invalidating, resuming]
    at-most: { x86_64: 6, aarch64: 11 }
    reason: "Baseline prologue: the callee takes its caller's place until it has stored the last profiling frame."

  - inherit
