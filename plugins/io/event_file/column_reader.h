/* Reads a one-dimensional dataset, a block at a time. Opening and closing need an Hdf5Guard. */
#ifndef PLUGINS_IO_EVENT_FILE_COLUMN_READER_H
#define PLUGINS_IO_EVENT_FILE_COLUMN_READER_H

#include "plugins/io/event_file/plain_chunks.h"

typedef struct {
    char *place; /* the file and the dataset, for messages */
    Hdf5Id dataset;
    SgType type;
    bool is_plain;       /* a block is one chunk, which can be read as it is stored */
    uint64_t length;     /* in rows, like the next members */
    uint64_t chunk_rows; /* 0 if it has no chunks */
    uint64_t block_rows; /* whole chunks */
    uint64_t first, end; /* of the block in memory */
    char *block;
    PlainChunks *chunks; /* once many are read at a time */
    /* Where the last event ended in the batch's column, and how far that is already filled. */
    const char *next_values;
    uint64_t next_row, next_capacity, filled_end;
} ColumnReader;

/* `group_place` names the group in messages. `type` is the one required, or 0 for any. */
SgStatus column_reader_open(ColumnReader *self, SgCall *call, hid_t group, const char *group_place,
                            const char *name, SgType type);
SgStatus column_reader_expect_length(const ColumnReader *self, SgCall *call, uint64_t length);
SgStatus column_reader_read(ColumnReader *self, SgCall *call, uint64_t first, uint64_t count,
                            void *values);
/* The same for an event's rows, into a batch's column with room for `capacity` rows. It reads ahead
 * for the batch's later events, which spares them a copy. The file has `n_events`. */
SgStatus column_reader_read_event(ColumnReader *self, SgCall *call, uint64_t first, uint64_t count,
                                  void *values, uint64_t capacity, uint64_t n_events);
/* Adds rows `first` to `end` - 1 of a column of uint32_t to `sum`. */
SgStatus column_reader_add(ColumnReader *self, SgCall *call, uint64_t first, uint64_t end,
                           uint64_t *sum);
/* Follows every open, even a failed one. */
void column_reader_close(ColumnReader *self);

#endif
