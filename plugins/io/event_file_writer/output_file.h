/* An HDF5 file that is always as its last commit left it. Calls need an Hdf5Guard.
 *
 * Disk space is reserved before HDF5 is given any data, so that a full disk still allows a commit.
 */
#ifndef PLUGINS_IO_EVENT_FILE_WRITER_OUTPUT_FILE_H
#define PLUGINS_IO_EVENT_FILE_WRITER_OUTPUT_FILE_H

#include "plugins/io/event_file_writer/atomic_file.h"
#include "plugins/io/lib/hdf5_access.h"

#include <sagitta/plugin.h>

typedef struct {
    const char *path; /* borrowed */
    char *partial_path;
    bool is_open; /* `disk` */
    AtomicFile disk;
    Hdf5Id file;
    uint64_t reserved; /* bytes from the file's start */
} OutputFile;

/* Gets the partial file from the core, and undoes an interrupted commit. Close it either way. */
SgStatus output_file_open(OutputFile *self, SgCall *call, const char *path);
bool output_file_has_commit(OutputFile *self);
/* HDF5's file access properties for `disk`, which the caller closes. HDF5 cannot close a file on
 * which a write has failed, so failures are hidden from it, and kept in `disk.error`. */
hid_t output_file_access(OutputFile *self);
/* Opens `file` as it was committed, or creates it. */
SgStatus output_file_begin(OutputFile *self, SgCall *call);
/* Makes sure that the file can grow by `demand` bytes. */
SgStatus output_file_reserve(OutputFile *self, SgCall *call, uint64_t demand);
/* Fails the call if the disk has failed, or else if HDF5 has. */
SgStatus output_file_check(const OutputFile *self, SgCall *call, bool has_hdf5_succeeded);
/* Closes `file`, whose objects must be closed, and puts it on the disk. */
SgStatus output_file_commit(OutputFile *self, SgCall *call);
/* Drops what is not committed. */
void output_file_close(OutputFile *self);

#endif
