/* A file that is written as PATH.partial, and gets its name only when it is whole. */
#ifndef CORE_IO_PARTIAL_FILE_H
#define CORE_IO_PARTIAL_FILE_H

#include "error.h"

#include <stdio.h>

typedef struct {
    char *path, *partial_path;
    FILE *stream; /* NULL unless it is open */
} PartialFile;

/* Opens or creates the partial file, and locks it against other jobs and readers. */
SgStatus partial_file_open(PartialFile *file, SgError *error);
/* Drops what an earlier job left in it. */
SgStatus partial_file_empty(PartialFile *file, SgError *error);
/* Hands what the stream has buffered to the system. Fails if any write so far has failed. */
SgStatus partial_file_flush(PartialFile *file, SgError *error);
/* Puts the bytes on the disk, and then the name, in place of any file of that name. */
SgStatus partial_file_publish(PartialFile *file, SgError *error);
/* An unpublished file is removed if it is empty or `is_worthless`. */
void partial_file_close(PartialFile *file, bool is_worthless);

#endif
