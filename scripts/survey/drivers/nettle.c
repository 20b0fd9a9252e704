// NETTLE_FAT_OVERRIDE chooses among the variants.

#include "driver.h"
#include <nettle/nettle-meta.h>
#include <nettle/salsa20.h>
#include <nettle/umac.h>

static _Alignas(64) unsigned char context[1 << 14];

static int is_wanted(const char *algorithm) { return !*name || !strcmp(name, algorithm); }

static void hashes(void) {
    for (const struct nettle_hash *const *each = nettle_hashes; *each; each++) {
        if (!is_wanted((*each)->name)) continue;
        (*each)->init(context);
        (*each)->update(context, size, input);
        (*each)->digest(context, (*each)->digest_size, result);
    }
}

static void ciphers(void) {
    for (const struct nettle_cipher *const *each = nettle_ciphers; *each; each++) {
        if (!is_wanted((*each)->name)) continue;
        (*each)->set_encrypt_key(context, input);
        (*each)->encrypt(context, size, result, input);
        (*each)->set_decrypt_key(context, input);
        (*each)->decrypt(context, size, result, input);
    }
}

static void aeads(void) {
    for (const struct nettle_aead *const *each = nettle_aeads; *each; each++) {
        if (!is_wanted((*each)->name)) continue;
        (*each)->set_encrypt_key(context, input);
        (*each)->set_nonce(context, input);
        (*each)->encrypt(context, size, result, input);
        (*each)->digest(context, (*each)->digest_size, result);
    }
}

static void others(void) {
    salsa20_256_set_key((void *)context, input);
    salsa20_crypt((void *)context, size, result, input);
    umac128_set_key((void *)context, input);
    umac128_update((void *)context, size, input);
    umac128_digest((void *)context, 16, result);
}

static void workload(void) {
    NEED(IS("hash") || IS("cipher") || IS("aead") || IS("others"));
    judged(IS("hash") ? hashes : IS("cipher") ? ciphers : IS("aead") ? aeads : others);
}
