// zlib and zstd.

#include "driver.h"
#include <zlib.h>
#include <zstd.h>

static unsigned char packed[1 << 18];
static size_t length;

static void zlib(void) {
    uLongf room = sizeof packed, unpacked = sizeof result;
    NEED(compress(packed, &room, input, size) == Z_OK);
    NEED(uncompress(result, &unpacked, packed, room) == Z_OK && crc32(0, result, size));
}

static void pack(void) { length = ZSTD_compress(packed, sizeof packed, input, size, 3); }
static void unpack(void) { NEED(ZSTD_decompress(result, sizeof result, packed, length) == size); }

static void workload(void) {
    for (size_t i = 0; i < size; i++) input[i] = 'a' + (input[i] & input[i + 1] & 31);
    if (IS("zlib")) return judged(zlib);
    if (IS("zstd")) return judged(pack);
    NEED(IS("unzstd"));
    pack();
    judged(unpack);
}
