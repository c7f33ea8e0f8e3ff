/* Streams the records of raw.bin. */
#ifndef PLUGINS_IO_RAW_DIRECTORY_RAW_FILE_H
#define PLUGINS_IO_RAW_DIRECTORY_RAW_FILE_H

#include "plugins/io/raw_directory/raw_walk.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/raw.h>

typedef struct RawPiece RawPiece;

typedef struct {
    char *path; /* NULL unless the file is open */
    int descriptor;
    uint32_t max_threads, max_pieces;
    RawPiece *pieces; /* of a load */
    RawWalk walk;
    guint n_ends_used;   /* of the walk's */
    uint64_t offset;     /* of the next record */
    uint64_t event;      /* the next record's number, from 0 */
    uint64_t mean_bytes; /* of the latest `n_measured` records, roughly */
    uint64_t n_measured;
    /* What the last read left in the column, behind its record. */
    const uint32_t *spare;
    uint64_t spare_bytes;
} RawFile;

SgStatus raw_file_open(RawFile *file, SgCall *call, const char *path, int32_t read_threads);
/* Goes to a record whose offset is known. */
void raw_file_seek(RawFile *file, uint64_t event, uint64_t offset);
/* Moves past the next record, which it copies to `raw` if that is bound. */
SgStatus raw_file_read(RawFile *file, SgCall *call, SgRaw *raw);
void raw_file_close(RawFile *file);

#endif
