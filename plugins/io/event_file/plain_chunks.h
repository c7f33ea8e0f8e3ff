/* Reading chunks that are stored as memory holds them, each followed by its checksum, on several
 * threads at once. HDF5 only says where they lie, since it serves one thread at a time. */
#ifndef PLUGINS_IO_EVENT_FILE_PLAIN_CHUNKS_H
#define PLUGINS_IO_EVENT_FILE_PLAIN_CHUNKS_H

#include "plugins/io/lib/hdf5_access.h"

#include <sagitta/plugin.h>

/* One chunk and its checksum, through HDF5, and not checked. */
bool plain_chunk_fetch(hid_t dataset, hsize_t first, size_t chunk_bytes, char *bytes);

typedef struct PlainChunks PlainChunks;

/* The dataset must outlast it. */
PlainChunks *plain_chunks_open(hid_t dataset, uint64_t chunk_rows, size_t chunk_bytes);
/* Needs an Hdf5Guard. */
void plain_chunks_close(PlainChunks *self);
/* Reads up to `count` chunks, from the one that begins at row `first`, and returns how many of them
 * in a row are sound. HDF5 itself then reads the next one, or says what is wrong. */
uint32_t plain_chunks_read(PlainChunks *self, SgCall *call, uint64_t first, uint64_t count,
                           char *bytes);

#endif
