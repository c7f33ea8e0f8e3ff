/* Appends to a one-dimensional dataset, a whole chunk at a time. Calls need an Hdf5Guard. */
#ifndef PLUGINS_IO_EVENT_FILE_WRITER_COLUMN_WRITER_H
#define PLUGINS_IO_EVENT_FILE_WRITER_COLUMN_WRITER_H

#include "plugins/io/lib/hdf5_access.h"

#define CHUNK_BYTES (256 << 10)

/* Start with the first three members set, and the rest 0. */
typedef struct {
    hid_t group; /* borrowed */
    const SgColumn *column;
    uint32_t position;

    /* Made with the first chunk, so that a short column takes no more room than its rows. */
    Hdf5Id dataset;
    size_t chunk_bytes;
    uint64_t n_stored; /* rows, in full chunks */
    char *buffer;
    size_t n_buffered, capacity; /* bytes; a checksum fits behind the capacity */
} ColumnWriter;

/* Optional, first: continues the dataset that the group has. */
bool column_writer_reopen(ColumnWriter *self);
bool column_writer_append(ColumnWriter *self, const void *values, size_t count);
/* The most bytes that the file grows by, if `count` rows are appended and the column is closed. */
uint64_t column_writer_demand(const ColumnWriter *self, uint64_t count);
/* Stores the rest, and frees the writer even if that fails. Unless `is_final`, a new dataset gets
 * chunks large enough to be continued. */
bool column_writer_close(ColumnWriter *self, bool is_final);

#endif
