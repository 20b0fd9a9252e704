// WITHOUT lists the features of the processor that libgcrypt is not to use.

#include "driver.h"
#include <gcrypt.h>

#ifdef __aarch64__
#include <sys/auxv.h>

// The emulator runs these extensions without announcing them, and no variable turns them on.
unsigned long __real_getauxval(unsigned long);
unsigned long __wrap_getauxval(unsigned long type) {
    unsigned long crypto = HWCAP_AES | HWCAP_PMULL | HWCAP_SHA1 | HWCAP_SHA2;
    return __real_getauxval(type) | (type == AT_HWCAP ? crypto : 0);
}
#endif

static const struct {
    const char *name;
    int number;
} MODES[] = {
    {"ecb", GCRY_CIPHER_MODE_ECB},       {"cbc", GCRY_CIPHER_MODE_CBC},
    {"cfb", GCRY_CIPHER_MODE_CFB},       {"ctr", GCRY_CIPHER_MODE_CTR},
    {"ocb", GCRY_CIPHER_MODE_OCB},       {"xts", GCRY_CIPHER_MODE_XTS},
    {"gcm", GCRY_CIPHER_MODE_GCM},       {"siv", GCRY_CIPHER_MODE_GCM_SIV},
    {"stream", GCRY_CIPHER_MODE_STREAM}, {"poly1305", GCRY_CIPHER_MODE_POLY1305},
};

static int algorithm, mode;
static gcry_cipher_hd_t cipher;
static gcry_mpi_t base, exponent, modulus, power;

static void digest(void) { gcry_md_hash_buffer(algorithm, result, input, size); }

static void start(void) {
    size_t block = gcry_cipher_get_algo_blklen(algorithm);
    int has_nonce = mode == GCRY_CIPHER_MODE_OCB || mode == GCRY_CIPHER_MODE_GCM_SIV ||
                    mode == GCRY_CIPHER_MODE_POLY1305;
    NEED(!gcry_cipher_reset(cipher));
    NEED(!gcry_cipher_setiv(cipher, input, has_nonce ? 12 : block > 1 ? block : 8));
    if (has_nonce) NEED(!gcry_cipher_authenticate(cipher, input, size));
}

static void set_key(void) {
    size_t length = gcry_cipher_get_algo_keylen(algorithm);
    NEED(!gcry_cipher_setkey(cipher, input, mode == GCRY_CIPHER_MODE_XTS ? 2 * length : length));
}

static void round_trip(void) {
    set_key();
    start();
    NEED(!gcry_cipher_encrypt(cipher, result, size, input, size));
    if (mode == GCRY_CIPHER_MODE_GCM_SIV) return;
    start();
    NEED(!gcry_cipher_decrypt(cipher, result, size, NULL, 0));
}

static void arithmetic(void) {
    gcry_mpi_powm(power, base, exponent, modulus);
    gcry_mpi_add(power, power, base);
    gcry_mpi_sub(power, power, base);
    gcry_mpi_mod(power, modulus, base);
}

static void workload(void) {
    if (!gcry_control(GCRYCTL_INITIALIZATION_FINISHED_P)) {
        if (getenv("WITHOUT")) NEED(!gcry_control(GCRYCTL_DISABLE_HWF, getenv("WITHOUT"), NULL));
        NEED(gcry_check_version(NULL) && !gcry_control(GCRYCTL_INITIALIZATION_FINISHED, 0));
    }
    if (IS("digest")) {
        NEED(algorithm = gcry_md_map_name(name));
        warmed(digest);
    } else if (IS("power")) {
        NEED(!gcry_mpi_scan(&modulus, GCRYMPI_FMT_USG, input, size / 8, NULL));
        NEED(!gcry_mpi_scan(&base, GCRYMPI_FMT_USG, input + 999, size / 8 - 9, NULL));
        exponent = gcry_mpi_set_ui(NULL, 65537), power = gcry_mpi_new(0);
        judged(arithmetic);
    } else {
        mode = 0;
        for (size_t i = 0; i < COUNT(MODES); i++)
            if (IS(MODES[i].name)) mode = MODES[i].number;
        NEED(mode && (algorithm = gcry_cipher_map_name(name)));
        NEED(!gcry_cipher_open(&cipher, algorithm, mode, 0));
        warmed(round_trip);
    }
}
