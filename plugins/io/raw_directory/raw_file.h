/* Streams the records of raw.bin. */
#ifndef PLUGINS_IO_RAW_DIRECTORY_RAW_FILE_H
#define PLUGINS_IO_RAW_DIRECTORY_RAW_FILE_H

#include "plugins/io/raw_directory/read_team.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/raw.h>

typedef struct {
    char *path; /* NULL unless the file is open */
    int descriptor;
    ReadTeam *team;
    uint64_t size, offset; /* in bytes, of the file and of the next record */
    uint64_t event;        /* the next record's number, from 0 */
    uint64_t mean_bytes;   /* of recent records */
    /* What the last read left in the column, behind its record. */
    const uint32_t *spare;
    uint64_t spare_bytes;
} RawFile;

SgStatus raw_file_open(RawFile *file, SgCall *call, const char *path, int32_t read_threads);
/* Moves past the next record, which it copies to `raw` if that is bound. */
SgStatus raw_file_read(RawFile *file, SgCall *call, SgRaw *raw);
void raw_file_close(RawFile *file);

#endif
