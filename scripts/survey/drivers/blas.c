// Matrices of SIZE rows and columns. OPENBLAS_CORETYPE chooses among the variants.

#include "driver.h"
#include <cblas.h>

static double a[1 << 14], b[1 << 14], c[1 << 14];

static void multiply(void) {
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1, a, size, b, size, 0,
                c, size);
}

static void apply(void) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, size, size, 1, a, size, b, 1, 0, c, 1);
    cblas_daxpy(size, cblas_ddot(size, a, 1, b, 1), a, 1, c, 1);
}

static void workload(void) {
    NEED((IS("dgemm") || IS("dgemv")) && size * size <= COUNT(a));
    for (size_t i = 0; i < size * size; i++) a[i] = input[i], b[i] = input[i + 1];
    warmed(IS("dgemm") ? multiply : apply);
}
