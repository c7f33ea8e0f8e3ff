/* The text of a plain or gzipped file, as UTF-8. */
#ifndef PLUGINS_IO_LIB_TEXT_STREAM_H
#define PLUGINS_IO_LIB_TEXT_STREAM_H

#include <glib.h>

#define TEXT_BLOCK_BYTES (1 << 16)

typedef struct TextStream TextStream;

TextStream *text_stream_open(const char *path, GError **error);
/* Writes up to TEXT_BLOCK_BYTES, and returns their number, 0 at the end, or -1. */
gssize text_stream_read(TextStream *stream, char *text, GError **error);
/* The share of the file that has been read. */
double text_stream_progress(const TextStream *stream);
void text_stream_close(TextStream *stream);

#endif
