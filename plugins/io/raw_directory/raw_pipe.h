/* Reads the records of raw.bin as they come through a pipe. */
#ifndef PLUGINS_IO_RAW_DIRECTORY_RAW_PIPE_H
#define PLUGINS_IO_RAW_DIRECTORY_RAW_PIPE_H

#include "plugins/io/raw_directory/raw_walk.h"

#include <sagitta/plugin.h>
#include <sagitta/schemas/raw.h>

typedef struct {
    char *path; /* NULL unless it is open */
    int descriptor;
    RawWalk walk;
    guint n_ends_used; /* of the walk's */
    /* Holds the stream from `begin` to `end`. A record waits here until it is whole. */
    char *buffer;
    size_t capacity;
    uint64_t begin, end;
    uint64_t offset, event; /* of the next record */
} RawPipe;

/* Whether the path is a named pipe, or standard input. */
bool raw_is_pipe(const char *path);
SgStatus raw_pipe_open(RawPipe *pipe, SgCall *call, const char *path);
/* Like raw_file_read(), but returns SG_WAITING when the call's patience is over. */
SgStatus raw_pipe_read(RawPipe *pipe, SgCall *call, SgRaw *raw);
void raw_pipe_close(RawPipe *pipe);

#endif
