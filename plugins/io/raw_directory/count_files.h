/* The validation files: digicluster.bin, tracks.bin and vertices.bin. */
#ifndef PLUGINS_IO_RAW_DIRECTORY_COUNT_FILES_H
#define PLUGINS_IO_RAW_DIRECTORY_COUNT_FILES_H

#include <sagitta/plugin.h>
#include <sagitta/schemas/reference_counts.h>

#include <stdio.h>

#define N_COUNT_FILES 3

typedef struct {
    char *paths[N_COUNT_FILES];
    FILE *files[N_COUNT_FILES];
    SgReferenceCounts counts;
} CountFiles;

/* Offers `reference_counts`, if all the files are in `folder`. */
SgStatus count_files_offer(CountFiles *self, SgCall *call, const char *folder);
/* Reads the counts of an event, if the job needs them. */
SgStatus count_files_read(CountFiles *self, SgCall *call, uint64_t event);
void count_files_close(CountFiles *self);

#endif
