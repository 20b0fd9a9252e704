description: libunwind's unw_step, from the signal's context.
debian: { suite: bookworm, packages: [libunwind-dev, libunwind8, liblzma5] }
sources: libunwind.c
# libunwind has functions with the names of libgcc's, which must come first to keep its own.
build: |
  libraries=$ROOT/usr/lib/$TRIPLE
  $CC -O2 -shared -fPIC -Wl,-z,now libunwind.c -o "$OUT" \
    -isystem "$ROOT/usr/include/$TRIPLE" -isystem "$ROOT/usr/include" \
    -Wl,--no-as-needed -lgcc_s -lc "$libraries/libunwind.so.8" \
    -Wl,--disable-new-dtags -Xlinker -rpath -Xlinker "$libraries:$ROOT/lib/$TRIPLE"
unwinder: libunwind_walk
