#include "driver.h"
#include <sodium.h>

static void secretbox(void) { NEED(!crypto_secretbox_easy(result, input, size, input, input)); }
static void x25519(void) { NEED(!crypto_scalarmult(result, input, input + 32)); }

// The assembly of the above, which is too long to step through on the processor.
#ifdef __x86_64__
void crypto_scalarmult_curve25519_sandy2x_fe51_invert(void *, const void *);
static void invert(void) { crypto_scalarmult_curve25519_sandy2x_fe51_invert(result, input); }
#endif

static void workload(void) {
    NEED(sodium_init() >= 0);
#ifdef __x86_64__
    if (IS("invert")) return judged(invert);
#endif
    NEED(IS("secretbox") || IS("x25519"));
    judged(IS("secretbox") ? secretbox : x25519);
}
