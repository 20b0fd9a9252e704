description: libgcc's _Unwind_Backtrace.
sources: libgcc.c
build: $CC -O2 -shared -fPIC -Wl,-z,now libgcc.c -o "$OUT" -shared-libgcc
unwinder: libgcc_walk
