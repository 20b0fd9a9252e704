// A square picture of SIZE pixels a side. JSIMD_FORCESSE2 turns AVX2 off.

#include "driver.h"
#include <jpeglib.h>

static struct jpeg_error_mgr errors;
static unsigned char *file;
static unsigned long length;

static void encode(void) {
    struct jpeg_compress_struct encoder = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&encoder);
    jpeg_mem_dest(&encoder, &file, &length);
    encoder.image_width = encoder.image_height = size;
    encoder.input_components = 3, encoder.in_color_space = JCS_RGB;
    jpeg_set_defaults(&encoder);
    if (!strcmp(name, "progressive")) jpeg_simple_progression(&encoder);
    jpeg_start_compress(&encoder, TRUE);
    for (size_t y = 0; y < size; y++) jpeg_write_scanlines(&encoder, &(JSAMPROW){input + y * 3}, 1);
    jpeg_finish_compress(&encoder);
}

static void decode(void) {
    struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&decoder);
    jpeg_mem_src(&decoder, file, length);
    jpeg_read_header(&decoder, TRUE);
    jpeg_start_decompress(&decoder);
    for (size_t y = 0; y < size; y++) jpeg_read_scanlines(&decoder, &(JSAMPROW){result}, 1);
    jpeg_finish_decompress(&decoder);
}

static void workload(void) {
    file = NULL;
    if (IS("encode")) return judged(encode);
    NEED(IS("decode"));
    encode();
    judged(decode);
}
