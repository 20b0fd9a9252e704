description: Abseil's GetStackTraceWithContext.
debian: { suite: bookworm, packages: [libabsl-dev, libabsl20220623] }
sources: abseil.cc
build: |
  libraries=$ROOT/usr/lib/$TRIPLE
  $CXX -O2 -fno-omit-frame-pointer -shared -fPIC -Wl,-z,now abseil.cc -o "$OUT" \
    -isystem "$ROOT/usr/include" "$libraries/libabsl_stacktrace.so" \
    -Wl,--disable-new-dtags -Xlinker -rpath -Xlinker "$libraries"
unwinder: abseil_walk
