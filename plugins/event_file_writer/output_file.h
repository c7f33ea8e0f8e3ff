/* An HDF5 file that gets its name only when complete. Calls need an Hdf5Guard.
 *
 * A file on which a write has failed cannot be closed into a readable one. So disk space is
 * reserved before HDF5 is given any data, and a full disk leaves the file whole. */
#ifndef PLUGINS_EVENT_FILE_WRITER_OUTPUT_FILE_H
#define PLUGINS_EVENT_FILE_WRITER_OUTPUT_FILE_H

#include "plugins/common/hdf5_access.h"

#include <sagitta/plugin.h>

typedef struct {
    char *path, *partial_path;
    bool overwrite;
    bool is_created; /* the partial file is ours, and `descriptor` is open */
    int descriptor;
    Hdf5Id file;
    uint64_t reserved; /* bytes from the file's start */
} OutputFile;

typedef enum { OUTPUT_DAMAGED, OUTPUT_INCOMPLETE, OUTPUT_COMPLETE } OutputState;

SgStatus output_file_create(OutputFile *self, SgCall *call, const char *path, bool overwrite);
/* Makes sure that the file can grow by `demand` bytes. */
SgStatus output_file_reserve(OutputFile *self, SgCall *call, uint64_t demand);
/* Fails the call with HDF5's reason. */
SgStatus output_file_fail(const OutputFile *self, SgCall *call);
/* Removes the file, leaves it as partial or gives it its name. Its objects must be closed. */
SgStatus output_file_close(OutputFile *self, SgCall *call, OutputState state);

#endif
