#include "plugins/io/event_file_writer/output_file.h"

#include "plugins/io/lib/hdf5_storage.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define METADATA_RESERVE_BYTES (256 << 10)
#define RESERVE_STEP_BYTES (16 << 20)

static SgStatus fail_with_errno(const OutputFile *self, SgCall *call, int code)
{
    return sg_fail(call, "cannot write %s: %s", self->path, g_strerror(code));
}

SgStatus output_file_check(const OutputFile *self, SgCall *call, bool has_hdf5_succeeded)
{
    if (self->disk.error) {
        return fail_with_errno(self, call, self->disk.error);
    }
    return has_hdf5_succeeded ? SG_OK
                              : sg_fail(call, "cannot write %s: %s", self->path, hdf5_failure());
}

SgStatus output_file_open(OutputFile *self, SgCall *call, const char *path)
{
    *self = (OutputFile){.path = path, .partial_path = g_strconcat(path, ".partial", NULL)};
    FILE *stream = sg_open_output(call, path);
    if (!stream) {
        return call->status;
    }
    self->is_open = true;
    atomic_file_open(&self->disk, fileno(stream));
    return output_file_check(self, call, true);
}

bool output_file_has_commit(OutputFile *self)
{
    char first = 0;
    atomic_file_read(&self->disk, &first, 0, 1);
    return self->disk.committed > 0 && (first != 0 || self->disk.error);
}

static void read_bytes(void *file, void *bytes, uint64_t offset, size_t size)
{
    atomic_file_read(file, bytes, offset, size);
}

static void write_bytes(void *file, const void *bytes, uint64_t offset, size_t size)
{
    atomic_file_write(file, bytes, offset, size);
}

hid_t output_file_access(OutputFile *self)
{
    AtomicFile *disk = &self->disk;
    return hdf5_storage_access(
        (Hdf5Storage){disk, read_bytes, write_bytes, &disk->committed, &disk->size});
}

SgStatus output_file_begin(OutputFile *self, SgCall *call)
{
    g_auto(Hdf5Id) creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_obj_track_times(creation, false);
    g_auto(Hdf5Id) access = output_file_access(self);
    /* This version has checksums on all metadata, and appends to a dataset in constant time. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    const bool is_new = self->disk.committed == 0;
    self->file = is_new ? H5Fcreate(self->partial_path, H5F_ACC_TRUNC, creation, access)
                        : H5Fopen(self->partial_path, H5F_ACC_RDWR, access);
    if (self->file > 0 && !is_new) {
        atomic_file_trim(&self->disk);
    }
    self->reserved = self->disk.committed;
    return output_file_check(self, call, self->file > 0);
}

/* Returns an error number. */
static int allocate(OutputFile *self, uint64_t size)
{
    int code = EINTR;
    while (code == EINTR) {
        code = posix_fallocate(self->disk.descriptor, (off_t)self->reserved,
                               (off_t)(size - self->reserved));
    }
    if (code == 0) {
        self->reserved = size;
    }
    return code;
}

SgStatus output_file_reserve(OutputFile *self, SgCall *call, uint64_t demand)
{
    const uint64_t needed = self->disk.size + demand + METADATA_RESERVE_BYTES;
    if (needed <= self->reserved || allocate(self, needed + MIN(needed, RESERVE_STEP_BYTES)) == 0) {
        return SG_OK;
    }
    const int code = allocate(self, needed);
    return code == 0 ? SG_OK : fail_with_errno(self, call, code);
}

SgStatus output_file_commit(OutputFile *self, SgCall *call)
{
    const bool is_committed = hdf5_close(&self->file) && atomic_file_commit(&self->disk);
    return output_file_check(self, call, is_committed);
}

void output_file_close(OutputFile *self)
{
    hdf5_close(&self->file);
    if (self->is_open) {
        atomic_file_close(&self->disk);
    }
    g_free(self->partial_path);
    *self = (OutputFile){0};
}
