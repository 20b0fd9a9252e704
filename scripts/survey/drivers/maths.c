// libm, and libmvec in the vector ABI that KIND names: b for SSE, c for AVX, d for AVX2 and e for
// AVX-512. GLIBC_TUNABLES chooses among the variants. NAME narrows that to one function.

#include "driver.h"
#include <dlfcn.h>
#include <math.h>

static const char *const FUNCTIONS[] = {
    "acos", "acosh", "asin", "asinh", "atan",  "atanh", "cbrt",  "cos",   "cosh",
    "erf",  "erfc",  "exp",  "exp10", "exp2",  "expm1", "log",   "log10", "log1p",
    "log2", "sin",   "sinh", "tan",   "tanh",  "atan2", "hypot", "pow",   "sincos",
};

static void *code;
static _Alignas(64) union {
    double doubles[8];
    float floats[16];
} x;

static void with_double(void) {
    ((double (*)(double, double, void *, void *))code)(*x.doubles, *x.doubles, result, result);
}

static void with_float(void) {
    ((float (*)(float, float, void *, void *))code)(*x.floats, *x.floats, result, result);
}

static void with_long_double(void) {
    if (!strcmp(name, "sincos")) sincosl(*x.doubles, (void *)result, (void *)result);
    else ((long double (*)(long double, long double))code)(*x.doubles, *x.doubles);
}

// SIZE 0 gives only an ordinary argument. The others go down the slow paths.
static void drive(const char *symbol, int is_float, void (*call)(void)) {
    static const double VALUES[] = {0.75, 1e30, INFINITY};
    NEED(code = dlsym(RTLD_DEFAULT, symbol));
    for (size_t value = 0; value < (size ? COUNT(VALUES) : 1); value++) {
        for (size_t i = 0; i < 16; i++) {
            if (is_float) x.floats[i] = VALUES[i ? 0 : value];
            else x.doubles[i / 2] = VALUES[i / 2 ? 0 : value];
        }
        warmed(call);
    }
}

#ifdef __x86_64__
static _Alignas(64) void *places[8] = {result, result, result, result,
                                       result, result, result, result};

// One call suits every signature: the second vector is numbers or pointers, and the rest pointers.
#define CALLER(function, bytes, features)                                                   \
    __attribute__((target(features))) static void function(void) {                          \
        typedef double vector __attribute__((vector_size(bytes), may_alias));               \
        vector a = *(vector *)&x, p = *(vector *)places;                                    \
        ((void (*)(vector, vector, vector, vector, vector, vector, vector, vector, void *,  \
                   void *, vector))code)(a, strcmp(name, "sincos") ? a : p, p, p, p, p, p,  \
                                         p, result, result + 64, p);                        \
        __asm__ volatile("");                                                               \
    }
CALLER(with_xmm, 16, "sse2")
CALLER(with_ymm, 32, "avx")
CALLER(with_zmm, 64, "avx512f")

static void vectors(void) {
    NEED(strlen(kind) == 1 && strchr("bcde", *kind));
    int bytes = IS("b") ? 16 : IS("e") ? 64 : 32;
    int is_binary = !strcmp(name, "atan2") || !strcmp(name, "hypot") || !strcmp(name, "pow");
    const char *parameters = !strcmp(name, "sincos") ? "vvv" : is_binary ? "vv" : "v";
    for (int is_float = 0; is_float < 2; is_float++) {
        char symbol[64];
        sprintf(symbol, "_ZGV%sN%d%s_%s%s", kind, bytes / (is_float ? 4 : 8), parameters, name,
                is_float ? "f" : "");
        drive(symbol, is_float, IS("b") ? with_xmm : IS("e") ? with_zmm : with_ymm);
    }
}
#else
static void vectors(void) { fail("libmvec, which is for x86-64 only"); }
#endif

static void scalars(void) {
    char symbol[64];
    drive(name, 0, with_double);
    sprintf(symbol, "%sf", name);
    drive(symbol, 1, with_float);
    sprintf(symbol, "%sl", name);
    drive(symbol, 0, with_long_double);
}

static void workload(void) {
    const char *wanted = name;
    for (size_t i = 0; i < COUNT(FUNCTIONS); i++) {
        name = FUNCTIONS[i];
        if (!*wanted || !strcmp(wanted, name)) IS("scalar") ? scalars() : vectors();
    }
}
