#include "plugins/io/lib/text_stream.h"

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
    uint64_t n_converted;
    GConverter *converter; /* NULL for plain text */
    bool is_finished;      /* the converter is at a place where the file may end */
    char stored[1 << 15];
};

static gssize fail_with_errno(GError **error)
{
    const int code = errno;
    g_set_error_literal(error, G_IO_ERROR, g_io_error_from_errno(code), g_strerror(code));
    return -1;
}

static GConverter *converter_for(int descriptor)
{
    char mark[2] = {0};
    if (pread(descriptor, mark, sizeof mark, 0) != sizeof mark) {
        return NULL;
    }
    if (memcmp(mark, "\x1f\x8b", 2) == 0) {
        return G_CONVERTER(g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP));
    }
    if (memcmp(mark, "\xff\xfe", 2) == 0 || memcmp(mark, "\xfe\xff", 2) == 0) {
        return G_CONVERTER(g_charset_converter_new("UTF-8", "UTF-16", NULL));
    }
    return NULL;
}

TextStream *text_stream_open(const char *path, GError **error)
{
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        fail_with_errno(error);
        return NULL;
    }
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_NOT_REGULAR_FILE, "not a regular file");
        close(descriptor);
        return NULL;
    }
    TextStream *stream = g_new0(TextStream, 1);
    stream->descriptor = descriptor;
    stream->size = status.st_size;
    stream->converter = converter_for(descriptor);
    return stream;
}

/* GConverterInputStream would stop silently after the first member of a gzip file, and `cat` and
 * bgzip make files of several. */
static gssize read_converted(TextStream *stream, char *text, size_t size, GError **error)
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
            g_converter_reset(stream->converter);
        }
        const bool at_end = stream->position + stored >= stream->size;
        gsize taken = 0;
        const GConverterResult result = g_converter_convert(
            stream->converter, stream->stored, (gsize)stored, text, size,
            at_end ? G_CONVERTER_INPUT_AT_END : G_CONVERTER_NO_FLAGS, &taken, &written, error);
        if (result == G_CONVERTER_ERROR) {
            g_prefix_error(error, "the file is damaged or cut short: ");
            return -1;
        }
        stream->position += (off_t)taken;
        stream->is_finished = result == G_CONVERTER_FINISHED;
    }
    stream->n_converted += written;
    if (stream->n_converted > EXPANSION_ALLOWANCE + MAX_EXPANSION * (uint64_t)stream->position) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA,
                    "the file unpacks to more than %d times its size, which is the limit; if that "
                    "is as it should be, gunzip it first",
                    MAX_EXPANSION);
        return -1;
    }
    return (gssize)written;
}

gssize text_stream_read(TextStream *stream, char *text, size_t size, GError **error)
{
    if (stream->converter) {
        return read_converted(stream, text, size, error);
    }
    const gssize count = pread(stream->descriptor, text, size, stream->position);
    if (count < 0) {
        return fail_with_errno(error);
    }
    stream->position += count;
    return count;
}

double text_stream_progress(const TextStream *stream)
{
    return stream->position < stream->size ? (double)stream->position / (double)stream->size : 1.0;
}

void text_stream_close(TextStream *stream)
{
    if (stream) {
        g_clear_object(&stream->converter);
        close(stream->descriptor);
        g_free(stream);
    }
}
