// OPENSSL_ia32cap and OPENSSL_armcap choose among the variants.

#include "driver.h"
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/aes.h>
#include <openssl/bn.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/md5.h>
#include <openssl/objects.h>
#include <openssl/rc4.h>
#include <openssl/whrlpool.h>

static EVP_MD *hash;
static EVP_CIPHER_CTX *cipher;
static EVP_MAC_CTX *mac;
static BN_CTX *scratch;
static BN_MONT_CTX *montgomery;
static BIGNUM *base, *exponent, *modulus, *power;
static EC_GROUP *group;
static EC_POINT *point;
static EVP_PKEY_CTX *exchange;
static AES_KEY aes;

static void digest(void) { NEED(EVP_Digest(input, size, result, NULL, hash, NULL)); }

static void update(void) {
    int length;
    if (EVP_CIPHER_CTX_get_mode(cipher) == EVP_CIPH_CCM_MODE) {
        // The tag is not the message's, which shows only once all is decrypted.
        EVP_CipherUpdate(cipher, result, &length, input, size);
        return;
    }
    NEED(EVP_CipherUpdate(cipher, result, &length, input, size));
}

static void set_key(void) { NEED(EVP_CipherInit_ex(cipher, NULL, NULL, input, input + 64, -1)); }

static void choose_cipher(int encrypts) {
    EVP_CIPHER *algorithm = EVP_CIPHER_fetch(NULL, name, NULL);
    NEED(algorithm && (cipher = EVP_CIPHER_CTX_new()));
    NEED(EVP_CipherInit_ex(cipher, algorithm, NULL, NULL, NULL, encrypts));
    if (EVP_CIPHER_get_mode(algorithm) == EVP_CIPH_CCM_MODE && !encrypts)
        NEED(EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, 12, input));
    set_key();
}

// One record of TLS 1.2, under a cipher that is stitched to its MAC.
static void record(void) {
    unsigned char header[13] = {[8] = 23, 3, 3, size >> 8, size};
    int padding = EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_TLS1_AAD, sizeof header, header);
    NEED(padding > 0 && EVP_Cipher(cipher, result, input, size + padding) > 0);
}

// Four or eight records at once.
static void records(void) {
    unsigned char header[13] = {[8] = 23, 3, 3, size >> 8, size};
    EVP_CTRL_TLS1_1_MULTIBLOCK_PARAM all = {NULL, header, sizeof header, 8};
    NEED(EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_TLS1_1_MULTIBLOCK_AAD, sizeof all, &all) > 0);
    all.out = result, all.inp = input, all.len = size;
    NEED(EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_TLS1_1_MULTIBLOCK_ENCRYPT, sizeof all, &all) > 0);
}

static void plain_aes(void) {
    AES_set_decrypt_key(input, 128, &aes);
    AES_decrypt(input, result, &aes);
    AES_cbc_encrypt(input, result, size, &aes, result + size, AES_DECRYPT);
    AES_set_encrypt_key(input, 128, &aes);
    AES_encrypt(input, result, &aes);
    AES_cbc_encrypt(input, result, size, &aes, result + size, AES_ENCRYPT);
}

static void legacy(void) {
    RC4_KEY key;
    RC4_set_key(&key, 16, input);
    RC4(&key, size, input, result);
    WHIRLPOOL(input, size, result);
}

static void poly1305(void) {
    NEED(EVP_MAC_init(mac, input, 32, NULL) && EVP_MAC_update(mac, input, size));
    NEED(EVP_MAC_update(mac, input, 48) && EVP_MAC_update(mac, input, size));
    NEED(EVP_MAC_final(mac, result, NULL, 16));
}

static void public_power(void) {
    NEED(BN_mod_exp_mont(power, base, exponent, modulus, scratch, montgomery));
}

static void secret_power(void) {
    NEED(BN_mod_exp_mont_consttime(power, base, exponent, modulus, scratch, montgomery));
}

// NAME and SIZE are the bits of the exponent and of the modulus.
static void choose_numbers(void) {
    modulus = BN_bin2bn(input, size / 8, NULL), base = BN_bin2bn(input + 999, size / 8 - 1, NULL);
    exponent = BN_bin2bn(input + 1999, atoi(name) / 8, NULL), power = BN_new();
    NEED(BN_set_bit(modulus, 0) && BN_set_bit(modulus, size - 1));
    NEED((montgomery = BN_MONT_CTX_new()) && BN_MONT_CTX_set(montgomery, modulus, scratch));
}

static void multiply_point(void) {
    NEED(EC_POINT_mul(group, point, exponent, NULL, NULL, scratch));
    NEED(EC_POINT_mul(group, point, exponent, point, exponent, scratch));
    NEED(EC_POINT_get_affine_coordinates(group, point, power, NULL, scratch));
}

static void multiply(void) {
    NEED(BN_mul(power, base, modulus, scratch) && BN_mul(power, modulus, power, scratch));
    NEED(BN_sqr(power, modulus, scratch) && BN_div_word(power, 12345) < 12345);
}

// A step of ECDSA.
int ossl_ec_group_do_inverse_ord(const EC_GROUP *, BIGNUM *, const BIGNUM *, BN_CTX *);
static void invert(void) { NEED(ossl_ec_group_do_inverse_ord(group, power, exponent, scratch)); }

static void derive(void) { NEED(EVP_PKEY_derive(exchange, result, &(size_t){64}) > 0); }

#ifdef __x86_64__
// A whole exponentiation by these is too long to step through on the processor.
void rsaz_1024_norm2red_avx2(void *, const void *), rsaz_1024_red2norm_avx2(void *, const void *);
void rsaz_1024_mul_avx2(void *, const void *, const void *, const void *, uint64_t);
void rsaz_1024_sqr_avx2(void *, const void *, const void *, uint64_t, int);
void rsaz_1024_scatter5_avx2(void *, const void *, int);
void rsaz_1024_gather5_avx2(void *, const void *, int);
void ossl_rsaz_amm52x20_x1_256(void *, const void *, const void *, const void *, uint64_t);
void ossl_rsaz_amm52x20_x2_256(void *, const void *, const void *, const void *, const void *);
void ossl_extract_multiplier_2x20_win5(void *, const void *, int, int);

// Only the legacy provider calls this, and that is a shared library.
void rc4_md5_enc(RC4_KEY *, const void *, void *, MD5_CTX *, const void *, size_t blocks);

static void rc4_md5(void) {
    RC4_KEY key;
    RC4_set_key(&key, 16, input);
    rc4_md5_enc(&key, input, result, &(MD5_CTX){0}, input, size / 64);
}

static void rsaz_avx2(void) {
    unsigned char *a = result, *n = result + 320, *r = result + 640, *table = result + 4096;
    rsaz_1024_norm2red_avx2(a, input);
    rsaz_1024_norm2red_avx2(n, input + 128);
    rsaz_1024_mul_avx2(r, a, a, n, 1);
    rsaz_1024_sqr_avx2(r, r, n, 1, 1);
    rsaz_1024_scatter5_avx2(table, r, 1);
    rsaz_1024_gather5_avx2(r, table, 1);
    rsaz_1024_red2norm_avx2(a, r);
}

static void rsaz_ifma(void) {
    ossl_rsaz_amm52x20_x1_256(result, input, input, input, 1);
    ossl_rsaz_amm52x20_x2_256(result, input, input, input, input);
    ossl_extract_multiplier_2x20_win5(result, input, 1, 0);
}
#endif

static void workload(void) {
    scratch = scratch ?: BN_CTX_new();
    if (IS("digest")) {
        NEED(hash = EVP_MD_fetch(NULL, name, NULL));
        warmed(digest);
    } else if (IS("encrypt") || IS("decrypt")) {
        choose_cipher(IS("encrypt"));
        judged(update);
    } else if (IS("key")) {
        choose_cipher(size);
        judged(set_key);
    } else if (IS("record") || IS("records")) {
        choose_cipher(1);
        NEED(EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_MAC_KEY, 20, input) > 0);
        warmed(IS("record") ? record : records);
    } else if (IS("aes")) {
        judged(plain_aes);
    } else if (IS("poly1305")) {
        NEED(mac = EVP_MAC_CTX_new(EVP_MAC_fetch(NULL, "POLY1305", NULL)));
        judged(poly1305);
    } else if (IS("public-power") || IS("secret-power")) {
        choose_numbers();
        judged(IS("public-power") ? public_power : secret_power);
    } else if (IS("multiply")) {
        choose_numbers();
        judged(multiply);
    } else if (IS("curve") || IS("inverse")) {
        NEED(group = EC_GROUP_new_by_curve_name(OBJ_sn2nid(name)));
        point = EC_POINT_new(group), exponent = BN_bin2bn(input, 20, NULL), power = BN_new();
        judged(IS("curve") ? multiply_point : invert);
    } else if (IS("x25519")) {
        EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, input, 32);
        NEED((exchange = EVP_PKEY_CTX_new(key, NULL)) && EVP_PKEY_derive_init(exchange) > 0);
        NEED(EVP_PKEY_derive_set_peer(exchange, key) > 0);
        judged(derive);
#ifdef __x86_64__
    } else if (IS("rc4-md5")) {
        judged(rc4_md5);
    } else if (IS("rsaz")) {
        judged(strcmp(name, "ifma") ? rsaz_avx2 : rsaz_ifma);
#endif
    } else {
        NEED(IS("legacy"));
        judged(legacy);
    }
}
