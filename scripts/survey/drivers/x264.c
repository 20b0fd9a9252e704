// Three frames of SIZE pixels a side, with the preset NAME.

#include "driver.h"
#include <x264.h>

static x264_t *encoder;
static x264_picture_t picture;

static void encode(void) {
    x264_picture_t encoded;
    x264_nal_t *units;
    int count;
    for (picture.i_pts = 0; picture.i_pts < 3; picture.i_pts++) {
        for (int plane = 0; plane < 3; plane++) picture.img.plane[plane] = input + picture.i_pts;
        NEED(x264_encoder_encode(encoder, &units, &count, &picture, &encoded) >= 0);
    }
    while (x264_encoder_delayed_frames(encoder))
        NEED(x264_encoder_encode(encoder, &units, &count, NULL, &encoded) >= 0);
}

static void workload(void) {
    x264_param_t settings;
    NEED(IS("encode") && !x264_param_default_preset(&settings, name, NULL));
    settings.i_width = settings.i_height = size;
    settings.i_threads = 1, settings.i_log_level = X264_LOG_ERROR;
    for (size_t i = 0; i < size * size + 3; i++) input[i] = i % size * 3 + i / size + input[i] % 16;
    NEED(encoder = x264_encoder_open(&settings));
    NEED(!x264_picture_alloc(&picture, X264_CSP_I420, size, size));
    judged(encode);
}
