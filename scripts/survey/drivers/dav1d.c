// Decodes a clip of SIZE frames, NAME pixels a side, which libaom first encodes.

#include "driver.h"
#include <aom/aom_encoder.h>
#include <aom/aomcx.h>
#include <dav1d/dav1d.h>

static Dav1dContext *decoder;
static Dav1dData clip;

static void encode(unsigned side) {
    aom_codec_enc_cfg_t settings;
    aom_codec_ctx_t encoder;
    aom_image_t image;
    size_t length = 0;
    NEED(!aom_codec_enc_config_default(aom_codec_av1_cx(), &settings, AOM_USAGE_REALTIME));
    settings.g_w = settings.g_h = side, settings.rc_min_quantizer = 30;
    NEED(!aom_codec_enc_init(&encoder, aom_codec_av1_cx(), &settings, 0));
    NEED(!aom_codec_control(&encoder, AOME_SET_CPUUSED, 7));
    for (size_t i = 0; i < side * side * 2; i++) input[i] = i % side * 3 + i / side + input[i] % 16;
    for (size_t frame = 0; frame < size; frame++) {
        aom_img_wrap(&image, AOM_IMG_FMT_I420, side, side, 1, input + frame);
        NEED(!aom_codec_encode(&encoder, &image, frame, 1, 0));
        aom_codec_iter_t at = NULL;
        for (const aom_codec_cx_pkt_t *packet; (packet = aom_codec_get_cx_data(&encoder, &at));) {
            memcpy(result + length, packet->data.frame.buf, packet->data.frame.sz);
            length += packet->data.frame.sz;
        }
    }
    memcpy(dav1d_data_create(&clip, length), result, length);
}

static void decode(void) {
    NEED(!dav1d_send_data(decoder, &clip));
    for (size_t frame = 0; frame < size; frame++) {
        Dav1dPicture picture = {0};
        NEED(!dav1d_get_picture(decoder, &picture));
        dav1d_picture_unref(&picture);
    }
}

static void workload(void) {
    Dav1dSettings settings;
    NEED(IS("decode"));
    encode(atoi(name));
    dav1d_default_settings(&settings);
    settings.n_threads = settings.max_frame_delay = 1;
    NEED(!dav1d_open(&decoder, &settings));
    judged(decode);
}
