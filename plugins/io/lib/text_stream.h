/* The text of a file as UTF-8, whether it is stored plain, gzipped or as UTF-16. */
#ifndef PLUGINS_IO_LIB_TEXT_STREAM_H
#define PLUGINS_IO_LIB_TEXT_STREAM_H

#include <glib.h>

typedef struct TextStream TextStream;

TextStream *text_stream_open(const char *path, GError **error);
/* Returns the number of bytes read, 0 at the end, or -1. `size` is at least 4. */
gssize text_stream_read(TextStream *stream, char *text, size_t size, GError **error);
/* The share of the file that has been read. */
double text_stream_progress(const TextStream *stream);
void text_stream_close(TextStream *stream);

#endif
