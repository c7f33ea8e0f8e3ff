/* ICU chooses the encoding by the byte-order mark, and converts. Its statistical detector is not
 * used, because that takes some valid UTF-8 with few accents for Latin-1. */
#include <sagitta/text.h>

#include <glib.h>
#include <unicode/ucnv.h>

struct SgTextDecoder {
    UConverter *from, *to;
    UChar pivot[1024], *pivot_read, *pivot_written; /* ICU's own buffer between the two */
};

ptrdiff_t sg_text_decode(SgTextDecoder **decoder, const char *bytes, size_t n_bytes, bool is_last,
                         char *text)
{
    UErrorCode status = U_ZERO_ERROR;
    SgTextDecoder *self = *decoder;
    int32_t mark = 0;
    if (!self) {
        self = *decoder = g_new0(SgTextDecoder, 1);
        self->from = ucnv_open(ucnv_detectUnicodeSignature(bytes, (int32_t)n_bytes, &mark, &status),
                               &status);
        self->to = ucnv_open("UTF-8", &status);
        self->pivot_read = self->pivot_written = self->pivot;
    }
    const char *next = bytes + mark;
    char *end = text;
    ucnv_convertEx(self->to, self->from, &end, text + SG_TEXT_ROOM(n_bytes), &next, bytes + n_bytes,
                   self->pivot, &self->pivot_read, &self->pivot_written,
                   self->pivot + G_N_ELEMENTS(self->pivot), false, is_last, &status);
    return U_SUCCESS(status) ? end - text : -1;
}

void sg_text_decoder_free(SgTextDecoder *decoder)
{
    if (decoder) {
        ucnv_close(decoder->from);
        ucnv_close(decoder->to);
        g_free(decoder);
    }
}
