description: LLVM 19's libunwind.
debian: { suite: bookworm, packages: libunwind-19-dev }
sources: llvm-libunwind.c
# It has functions with the names of libgcc's, so it is linked in and hidden.
build: |
  $CC -O2 -shared -fPIC -Wl,-z,now llvm-libunwind.c -o "$OUT" -I "$ROOT/usr/include/libunwind" \
    "$ROOT/usr/lib/llvm-19/lib/libunwind.a" -Wl,--exclude-libs,ALL
unwinder: llvm_libunwind_walk
