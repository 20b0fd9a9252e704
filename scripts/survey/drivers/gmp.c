#include "driver.h"
#include <gmp.h>

static mpz_t a, b, c, d;

static void power(void) { mpz_powm(d, a, b, c); }

static void arithmetic(void) {
    mpz_mul(d, a, b);
    mpz_mul(d, d, d);
    mpz_tdiv_q(d, d, c);
    mpz_sqrt(d, d);
    mpz_gcd(d, a, c);
    mpz_invert(d, a, c);
    mpz_xor(d, a, b);
    mpz_fac_ui(d, 500 + mpz_popcount(d) % 2);
    mpz_get_str((char *)result, 10, d);
    mpz_set_ui(d, 65537);
    mpz_powm_sec(d, a, d, c);
}

// SIZE is in bits.
static void workload(void) {
    mpz_inits(a, b, c, d, NULL);
    mpz_import(a, size / 8, 1, 1, 0, 0, input);
    mpz_import(b, size / 8, 1, 1, 0, 0, input + 9999);
    mpz_import(c, size / 8, 1, 1, 0, 0, input + 19999);
    mpz_setbit(c, 0);
    NEED(IS("power") || IS("arithmetic"));
    judged(IS("power") ? power : arithmetic);
}
