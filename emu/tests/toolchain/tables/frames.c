/* Makes a compiler emit every shape of frame that it has. Entry point: run(3). */
#include <stdarg.h>

typedef long long word;

#define FUNCTION __attribute__((noinline)) word
/* Keeps values alive and unknown, so that they need registers across a call. */
#define KEEP(x) __asm__ volatile("" : "+r"(x))

#ifdef _WIN32
/* The stack is all mapped, so a probe has nothing to do. */
__asm__(".text\n.globl __chkstk\n__chkstk: ret");
int _fltused;
#endif

FUNCTION leaf(word n) { KEEP(n); return n; }
FUNCTION use(volatile char *p) { return p[0] = 1; }
FUNCTION leaf_with_locals(word n) { volatile word a[40]; a[n] = n; return a[n]; }

#define LOCALS(name, size) FUNCTION name(word n) { volatile char b[size]; return use(b) + n; }
LOCALS(small, 24)
LOCALS(medium, 700)
LOCALS(page, 4090)
LOCALS(large, 70000)
LOCALS(huge, 600000)

FUNCTION dynamic(word n) { return use(__builtin_alloca(n * 16)) + leaf(n) + n; }
FUNCTION aligned(word n) { _Alignas(64) volatile char b[64]; return use(b) + n; }
FUNCTION aligned_and_dynamic(word n) {
    _Alignas(64) volatile char b[64];
    return use(b) + use(__builtin_alloca(n * 16));
}

FUNCTION one_saved(word n) { return leaf(n) ^ n; }
FUNCTION three_saved(word n) {
    word a = leaf(n), b = leaf(a);
    return (leaf(b) ^ a) * b + n;
}
FUNCTION all_saved(word n) {
    word a = leaf(n), b = leaf(a), c = leaf(b), d = leaf(c), e = leaf(d), f = leaf(e);
    word g = leaf(f), h = leaf(g), i = leaf(h), j = leaf(i), k = dynamic(j);
    KEEP(a); KEEP(b); KEEP(c); KEEP(d); KEEP(e); KEEP(f); KEEP(g); KEEP(h); KEEP(i); KEEP(j);
    return k;
}
FUNCTION leaf_that_saves(word n) {
#ifdef __aarch64__
    __asm__ volatile("mov x19, #1; mov x20, #2; mov x23, #3; mov x24, #4" ::: "x19", "x20", "x23", "x24");
#else
    __asm__ volatile("mov $1, %%ebx; mov $2, %%r13d; mov $3, %%r14d" ::: "rbx", "r13", "r14");
#endif
    return n;
}
FUNCTION vectors_saved(word n) {
    volatile double source = 1.5;
    double a = source, b = source, c = source;
    word m = leaf(n);
    source = a; source = b; source = c;
    return m + n;
}

FUNCTION variadic(word count, ...) {
    va_list list;
    va_start(list, count);
    word sum = 0;
    while (count--) sum += leaf(va_arg(list, word));
    va_end(list);
    return sum;
}
FUNCTION stack_arguments(word n) { return variadic(10, n, n, n, n, n, n, n, n, n, n) + 1; }

FUNCTION early_exit(word n) { return n > 5 ? 0 : leaf(n) + leaf(n + 1) + n; }
FUNCTION tail(word n) { return small(leaf(n) + n); }
FUNCTION indirect_tail(word (*volatile to)(word), word n) { return to(leaf(n) + n); }
FUNCTION jump_table(word n) {
    switch (leaf(n)) {
    case 0: return small(n) + n;
    case 1: return medium(n) * 3;
    case 2: return tail(n);
    case 3: return one_saved(n) - n;
    case 4: return leaf(n) << 2;
    default: return 7;
    }
}

word run(word n) {
    word sum = leaf_with_locals(n) + page(n) + large(n) + huge(n) + aligned(n);
    sum += aligned_and_dynamic(n) + three_saved(n) + all_saved(n) + leaf_that_saves(n);
    sum += vectors_saved(n) + stack_arguments(n) + early_exit(n) + early_exit(n + 9);
    for (word i = 0; i < n + 3; i++) sum += jump_table(i);
    return sum + indirect_tail(leaf, n);
}
