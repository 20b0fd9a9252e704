description: SpiderMonkey 102, whose frames have descriptors, as Debian 12 ships it.
debian:
  suite: bookworm
  packages: [libmozjs-102-0, libmozjs-102-dev, libc6, libstdc++6, libgcc-s1, zlib1g, libreadline8, libtinfo6]
variables: { VERSION: "102" }

sources: spidermonkey.cc
# For a build of your own, set INCLUDE and LIBRARY under `paths`. The compiler's C library may be older
# than the one that the engine needs.
build: |
  if [ -n "$LIBRARY" ]; then set -- -Xlinker -rpath -Xlinker "${LIBRARY%/*}"; fi
  $CXX -std=c++17 -O2 -fno-rtti -fno-lifetime-dse -w $CXXFLAGS spidermonkey.cc -o "$OUT" \
    -isystem "${INCLUDE:-$ROOT/usr/include/mozjs-$VERSION}" -isystem "$ROOT/usr/include/$TRIPLE/mozjs-$VERSION" \
    "${LIBRARY:-$ROOT/usr/lib/$TRIPLE/libmozjs-$VERSION.so.0}" -Wl,-z,now,--allow-shlib-undefined "$@"
unwinder: spidermonkey_walk

script:
  prelude: spidermonkey.js
  wasm: wasm
  resumer: next
  tiers:
    interpreter: { generators: true }
    baseline-interpreter: { generators: true }
    baseline: { generators: true, inlines: true }
    ion: { inlines: true, most-params: 126 }
  inlined-from: baseline
  # Ion compiles an inline cache that has never run as a bailout.
  bailout: trigger.untouched;
  bailouts-to-invalidate: 10
