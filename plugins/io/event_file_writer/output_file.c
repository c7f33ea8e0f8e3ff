#include "plugins/io/event_file_writer/output_file.h"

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
        return self->overwrite || !g_file_test(self->path, G_FILE_TEST_IS_SYMLINK)
                   ? SG_OK
                   : sg_fail(call,
                             "%s is a symbolic link; name its target, or --force replaces the link",
                             self->path);
    }
    if (!S_ISREG(status.st_mode)) {
        return sg_fail(call, "cannot write %s: it exists, and is not a regular file", self->path);
    }
    return self->overwrite ? SG_OK
                           : sg_fail(call, "%s already exists; --force replaces it", self->path);
}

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

/* HDF5's readers take such a lock too. Another job may have renamed the file before letting go. */
static bool take_lock(int descriptor, const char *path)
{
    struct stat own, named;
    return (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
           fstat(descriptor, &own) == 0 && stat(path, &named) == 0 && own.st_ino == named.st_ino;
}

SgStatus output_file_lock(OutputFile *self, SgCall *call, const char *path, bool overwrite,
                          OutputStart start)
{
    *self = (OutputFile){.path = g_strdup(path),
                         .partial_path = g_strconcat(path, ".partial", NULL),
                         .overwrite = overwrite};
    if (check_target(self, call) != SG_OK) {
        return call->status;
    }
    const int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | (start == OUTPUT_NEW ? O_CREAT : 0);
    const int descriptor = open(self->partial_path, flags, 0666);
    if (descriptor < 0) {
        const int code = errno;
        const bool exists = g_file_test(self->partial_path, G_FILE_TEST_EXISTS);
        return sg_fail(call, "cannot write %s: %s", exists ? self->partial_path : path,
                       g_strerror(code));
    }
    if (!take_lock(descriptor, self->partial_path)) {
        sg_fail(call, "%s is open, as an input or in another job", self->partial_path);
    } else if (start == OUTPUT_NEW && ftruncate(descriptor, 0) != 0) {
        fail_with_errno(self, call, errno);
        (void)unlink(self->partial_path);
    } else {
        self->is_locked = true;
        atomic_file_open(&self->disk, descriptor);
        return output_file_check(self, call, true);
    }
    close(descriptor);
    return call->status;
}

bool output_file_has_commit(OutputFile *self)
{
    char first = 0;
    atomic_file_read(&self->disk, &first, 0, 1);
    return self->disk.committed > 0 && (first != 0 || self->disk.error);
}

SgStatus output_file_begin(OutputFile *self, SgCall *call)
{
    g_auto(Hdf5Id) creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_obj_track_times(creation, false);
    g_auto(Hdf5Id) access = hdf5_driver_access(&self->disk);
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

/* Not every folder may be opened, and not every file system does this. */
static SgStatus sync_folder(const OutputFile *self, SgCall *call)
{
    g_autofree char *folder = g_path_get_dirname(self->path);
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) {
        return SG_OK;
    }
    const int code = fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP ? 0 : errno;
    close(descriptor);
    return code == 0 ? SG_OK : fail_with_errno(self, call, code);
}

SgStatus output_file_commit(OutputFile *self, SgCall *call)
{
    const bool is_committed = hdf5_close(&self->file) && atomic_file_commit(&self->disk);
    if (output_file_check(self, call, is_committed) != SG_OK) {
        return call->status;
    }
    const bool was_listed = self->is_listed;
    self->is_listed = true;
    return was_listed ? SG_OK : sync_folder(self, call);
}

SgStatus output_file_publish(OutputFile *self, SgCall *call)
{
    if (!self->overwrite && g_file_test(self->path, G_FILE_TEST_EXISTS)) {
        return sg_fail(call, "%s appeared during the run; the events are in %s", self->path,
                       self->partial_path);
    }
    if (rename(self->partial_path, self->path) != 0) {
        return sg_fail(call, "cannot rename %s to %s: %s", self->partial_path, self->path,
                       g_strerror(errno));
    }
    return sync_folder(self, call);
}

void output_file_close(OutputFile *self)
{
    hdf5_close(&self->file);
    if (self->is_locked) {
        if (self->disk.is_measured && self->disk.committed == 0) {
            (void)unlink(self->partial_path);
        }
        atomic_file_close(&self->disk);
        close(self->disk.descriptor);
    }
    g_free(self->path);
    g_free(self->partial_path);
    *self = (OutputFile){0};
}
