/* Lists the FDEs of an `.eh_frame`, for a module that has no `.eh_frame_hdr` to do so. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A function's distance from the start of the module, and its FDE's from that of `.eh_frame`. */
struct index_entry {
    int32_t function, fde;
};

/* The parts of a `DW_EH_PE_*` encoding. */
enum { FORMAT = 0x07, FOUR_BYTES = 0x03, IS_SIGNED = 0x08, BASE = 0x70, FROM_PC = 0x10 };

static uint64_t number_at(const unsigned char *bytes, size_t size) {
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}

static size_t encoded_size(unsigned encoding) { return (encoding & FORMAT) == FOUR_BYTES ? 4 : 8; }

/* How the FDEs of a CIE write their addresses. */
static unsigned address_encoding(const unsigned char *cie, const unsigned char *end) {
    const unsigned char *letter = cie + 9, *data = letter + strnlen((const char *)letter, end - letter) + 1;
    if (*letter != 'z') return 0;
    /* Two alignments, the return address's column, and the length of what follows. */
    for (int numbers = 0; numbers < 4 && data < end;) numbers += *data++ < 0x80;
    for (; data < end && *letter; letter++) {
        if (*letter == 'R') return *data;
        data += *letter == 'P' ? 1 + encoded_size(*data) : *letter == 'L';
    }
    return 0;
}

static int by_function(const void *a, const void *b) {
    const struct index_entry *left = a, *right = b;
    return (left->function > right->function) - (left->function < right->function);
}

/* `entries` has room for one in each 16 bytes of the table, which lies at `address`. Returns how many
 * there are for the code from `start` to `end`. */
static size_t index_frames(const unsigned char *table, size_t size, uint64_t address, uint64_t start,
                           uint64_t end, struct index_entry *entries) {
    size_t count = 0;
    for (size_t at = 0, length; at + 16 <= size; at += length) {
        length = 4 + number_at(table + at, 4);
        if (length < 16 || length > size - at) break;
        size_t to_cie = number_at(table + at + 4, 4);
        if (to_cie < 4 || to_cie > at + 4) continue;
        unsigned encoding = address_encoding(table + at + 4 - to_cie, table + size);
        uint64_t function = number_at(table + at + 8, encoded_size(encoding));
        if (encoded_size(encoding) == 4 && encoding & IS_SIGNED) function = (int32_t)function;
        if ((encoding & BASE) == FROM_PC) function += address + at + 8;
        if (function >= start && function < end) entries[count++] = (struct index_entry){function - start, at};
    }
    qsort(entries, count, sizeof *entries, by_function);
    return count;
}
