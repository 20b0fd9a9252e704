description: SpiderMonkey 128, where every frame has a frame pointer, as Debian 13 ships it.
extends: spidermonkey-102
debian:
  suite: trixie
  packages: [libmozjs-128-0, libmozjs-128-dev, libc6, libstdc++6, libgcc-s1, zlib1g, libreadline8t64, libtinfo6]
variables: { VERSION: "128" }
