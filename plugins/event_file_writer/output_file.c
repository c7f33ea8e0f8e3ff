#include "plugins/event_file_writer/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define METADATA_RESERVE_BYTES (256 << 10)
#define RESERVE_STEP_BYTES (16 << 20)

static SgStatus check_target(const OutputFile *self, SgCall *call)
{
    struct stat status;
    if (stat(self->path, &status) != 0) {
        return SG_OK;
    }
    if (!S_ISREG(status.st_mode)) {
        return sg_fail(call, "cannot write %s: it exists, and is not a regular file", self->path);
    }
    return self->overwrite ? SG_OK
                           : sg_fail(call, "%s already exists; --force replaces it", self->path);
}

/* HDF5 locks a file for as long as it is open. */
static bool is_in_use(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return false;
    }
    const bool is_locked = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return is_locked;
}

static SgStatus fail_with_errno(const OutputFile *self, SgCall *call, int code)
{
    return sg_fail(call, "cannot write %s: %s", self->path, g_strerror(code));
}

SgStatus output_file_fail(const OutputFile *self, SgCall *call)
{
    return sg_fail(call, "cannot write %s: %s", self->path, hdf5_failure());
}

/* Returns an error number. */
static int allocate(OutputFile *self, uint64_t size)
{
    int code = EINTR;
    while (code == EINTR) {
        code = posix_fallocate(self->descriptor, (off_t)self->reserved,
                               (off_t)(size - self->reserved));
    }
    if (code == 0) {
        self->reserved = size;
    }
    return code;
}

static bool create_hdf5_file(OutputFile *self)
{
    g_auto(Hdf5Id) creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_obj_track_times(creation, false);
    g_auto(Hdf5Id) access = hdf5_file_access();
    /* This version has checksums on all metadata, and appends to a dataset in constant time. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    self->file = H5Fcreate(self->partial_path, H5F_ACC_TRUNC, creation, access);
    self->reserved = 0;
    return self->file > 0;
}

SgStatus output_file_create(OutputFile *self, SgCall *call, const char *path, bool overwrite)
{
    *self = (OutputFile){.path = g_strdup(path),
                         .partial_path = g_strconcat(path, ".partial", NULL),
                         .overwrite = overwrite};
    if (check_target(self, call) != SG_OK) {
        return call->status;
    }
    if (is_in_use(self->partial_path)) {
        return sg_fail(call, "cannot write %s: %s is open, as an input or in another job", path,
                       self->partial_path);
    }
    (void)unlink(self->partial_path);
    self->descriptor = open(self->partial_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    self->is_created = self->descriptor >= 0;
    const int code = self->is_created ? allocate(self, METADATA_RESERVE_BYTES) : errno;
    if (code != 0) {
        return fail_with_errno(self, call, code);
    }
    return create_hdf5_file(self) ? output_file_reserve(self, call, 0)
                                  : output_file_fail(self, call);
}

SgStatus output_file_reserve(OutputFile *self, SgCall *call, uint64_t demand)
{
    hsize_t size = 0;
    if (H5Fget_filesize(self->file, &size) < 0) {
        return output_file_fail(self, call);
    }
    const uint64_t needed = size + demand + METADATA_RESERVE_BYTES;
    if (needed <= self->reserved || allocate(self, needed + MIN(needed, RESERVE_STEP_BYTES)) == 0) {
        return SG_OK;
    }
    const int code = allocate(self, needed);
    return code == 0 ? SG_OK : fail_with_errno(self, call, code);
}

/* Closes the file, and gives back the space that it did not use. */
static SgStatus finish(OutputFile *self, SgCall *call)
{
    hsize_t size = 0;
    const bool is_flushed =
        H5Fflush(self->file, H5F_SCOPE_LOCAL) >= 0 && H5Fget_filesize(self->file, &size) >= 0;
    if (!hdf5_close(&self->file) || !is_flushed) {
        return output_file_fail(self, call);
    }
    struct stat status;
    if (fstat(self->descriptor, &status) != 0 ||
        ((hsize_t)status.st_size > size && ftruncate(self->descriptor, (off_t)size) != 0)) {
        return fail_with_errno(self, call, errno);
    }
    return SG_OK;
}

static void publish(const OutputFile *self, SgCall *call)
{
    if (!self->overwrite && g_file_test(self->path, G_FILE_TEST_EXISTS)) {
        sg_fail(call, "%s appeared during the run; the events are in %s", self->path,
                self->partial_path);
    } else if (rename(self->partial_path, self->path) != 0) {
        sg_fail(call, "cannot rename %s to %s: %s", self->partial_path, self->path,
                g_strerror(errno));
    }
}

SgStatus output_file_close(OutputFile *self, SgCall *call, OutputState state)
{
    if (self->is_created) {
        if (state == OUTPUT_DAMAGED || finish(self, call) != SG_OK) {
            hdf5_close(&self->file);
            (void)unlink(self->partial_path);
        } else if (state == OUTPUT_COMPLETE) {
            publish(self, call);
        }
        close(self->descriptor);
    }
    g_free(self->path);
    g_free(self->partial_path);
    *self = (OutputFile){0};
    return call->status;
}
