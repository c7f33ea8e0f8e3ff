#include "plugins/io/lib/text_stream.h"

#include <sagitta/text.h>

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

/* Tables shrink to between a half and a thirtieth. The allowance covers a spreadsheet's million
 * empty rows, which shrink far more. */
#define MAX_EXPANSION 200
#define EXPANSION_ALLOWANCE (64 << 20)

struct TextStream {
    int descriptor;
    off_t size, position;
    uint64_t n_unpacked;
    GConverter *gunzip; /* NULL for a plain file */
    bool is_finished;   /* with a member of the gzip file, so the file may end here */
    char stored[1 << 13];
    SgTextDecoder *decoder;
};

static gssize fail_with_errno(GError **error)
{
    const int code = errno;
    g_set_error_literal(error, G_IO_ERROR, g_io_error_from_errno(code), g_strerror(code));
    return -1;
}

static GConverter *gunzip_if_needed(int descriptor)
{
    char magic[2] = {0};
    const bool is_gzip = pread(descriptor, magic, 2, 0) == 2 && memcmp(magic, "\x1f\x8b", 2) == 0;
    return is_gzip ? G_CONVERTER(g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP)) : NULL;
}

TextStream *text_stream_open(const char *path, GError **error)
{
    /* Just opening a named pipe would let its writer begin, and what it wrote would be lost. */
    struct stat status = {0};
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_NOT_REGULAR_FILE, "not a regular file");
        return NULL;
    }
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        fail_with_errno(error);
        return NULL;
    }
    TextStream *stream = g_new0(TextStream, 1);
    stream->descriptor = descriptor;
    stream->size = status.st_size;
    stream->gunzip = gunzip_if_needed(descriptor);
    return stream;
}

/* GConverterInputStream would stop silently after the first member of a gzip file, and `cat` and
 * bgzip make files of several. */
static gssize read_gzipped(TextStream *stream, char *bytes, size_t size, GError **error)
{
    gsize written = 0;
    while (written == 0) {
        const gssize stored =
            pread(stream->descriptor, stream->stored, sizeof stream->stored, stream->position);
        if (stored < 0) {
            return fail_with_errno(error);
        }
        if (stream->is_finished) {
            if (stored == 0) {
                return 0;
            }
            g_converter_reset(stream->gunzip);
        }
        const bool at_end = stream->position + stored >= stream->size;
        gsize taken = 0;
        const GConverterResult result = g_converter_convert(
            stream->gunzip, stream->stored, (gsize)stored, bytes, size,
            at_end ? G_CONVERTER_INPUT_AT_END : G_CONVERTER_NO_FLAGS, &taken, &written, error);
        if (result == G_CONVERTER_ERROR) {
            g_prefix_error(error, "the file is damaged or cut short: ");
            return -1;
        }
        stream->position += (off_t)taken;
        stream->is_finished = result == G_CONVERTER_FINISHED;
    }
    stream->n_unpacked += written;
    if (stream->n_unpacked > EXPANSION_ALLOWANCE + MAX_EXPANSION * (uint64_t)stream->position) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA,
                    "the file unpacks to more than %d times its size, which is the limit; if that "
                    "is as it should be, gunzip it first",
                    MAX_EXPANSION);
        return -1;
    }
    return (gssize)written;
}

static gssize read_plain(TextStream *stream, char *bytes, size_t size, GError **error)
{
    const gssize count = pread(stream->descriptor, bytes, size, stream->position);
    stream->position += MAX(count, 0);
    return count < 0 ? fail_with_errno(error) : count;
}

gssize text_stream_read(TextStream *stream, char *text, GError **error)
{
    char bytes[TEXT_BLOCK_BYTES / 4];
    gssize count = 1, length = 0;
    while (length == 0 && count > 0) {
        count = (stream->gunzip ? read_gzipped : read_plain)(stream, bytes, sizeof bytes, error);
        if (count < 0) {
            return -1;
        }
        length = sg_text_decode(&stream->decoder, bytes, (size_t)count, count == 0, text);
    }
    if (length < 0) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_FAILED, "there is not enough memory");
    }
    return length;
}

double text_stream_progress(const TextStream *stream)
{
    return stream->position < stream->size ? (double)stream->position / (double)stream->size : 1.0;
}

void text_stream_close(TextStream *stream)
{
    if (stream) {
        g_clear_object(&stream->gunzip);
        sg_text_decoder_free(stream->decoder);
        close(stream->descriptor);
        g_free(stream);
    }
}
