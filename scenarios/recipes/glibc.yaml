description: glibc's backtrace.
sources: glibc.c
build: $CC -O2 -shared -fPIC -Wl,-z,now glibc.c -o "$OUT"
unwinder: glibc_walk
