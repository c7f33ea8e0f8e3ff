#include "partial_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static SgStatus cannot_write(const char *path, SgError *error)
{
    return error_set(error, SG_FAILED, "cannot write %s: %s", path, g_strerror(errno));
}

/* Not every file system can do this. */
static bool sync_to_disk(int descriptor)
{
    return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP;
}

/* A folder that may be written but not read cannot be synced. */
static SgStatus sync_folder(const PartialFile *file, SgError *error)
{
    g_autofree char *folder = g_path_get_dirname(file->path);
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) {
        return SG_OK;
    }
    const SgStatus status = sync_to_disk(descriptor) ? SG_OK : cannot_write(file->path, error);
    close(descriptor);
    return status;
}

/* Whether the partial file's name still leads to the open file, whose status it gives. */
static bool is_still_partial(const PartialFile *file, int descriptor, struct stat *own)
{
    struct stat named;
    return fstat(descriptor, own) == 0 && stat(file->partial_path, &named) == 0 &&
           own->st_ino == named.st_ino;
}

SgStatus partial_file_open(PartialFile *file, SgError *error)
{
    struct stat status;
    if (stat(file->path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return error_set(error, SG_FAILED, "cannot write %s: it exists, and is not a regular file",
                         file->path);
    }
    const int descriptor =
        open(file->partial_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0) {
        const bool is_folder_at_fault = errno == ENOENT || errno == ENOTDIR;
        return cannot_write(is_folder_at_fault ? file->path : file->partial_path, error);
    }
    /* A file system may have no locks. And the job that held this one may have renamed the file. */
    if ((flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        !is_still_partial(file, descriptor, &status)) {
        close(descriptor);
        return error_set(error, SG_FAILED, "%s is open in another job", file->partial_path);
    }
    file->stream = fdopen(descriptor, "r+");
    if (!file->stream) {
        cannot_write(file->path, error);
        close(descriptor);
        return error->status;
    }
    return sync_folder(file, error);
}

SgStatus partial_file_empty(PartialFile *file, SgError *error)
{
    rewind(file->stream);
    return ftruncate(fileno(file->stream), 0) == 0 ? SG_OK : cannot_write(file->path, error);
}

SgStatus partial_file_flush(PartialFile *file, SgError *error)
{
    errno = EIO; /* for an earlier failure, whose cause the stream does not keep */
    return fflush(file->stream) == 0 && !ferror(file->stream) ? SG_OK
                                                              : cannot_write(file->path, error);
}

SgStatus partial_file_publish(PartialFile *file, SgError *error)
{
    if (partial_file_flush(file, error)) {
        return error->status;
    }
    if (!sync_to_disk(fileno(file->stream)) || rename(file->partial_path, file->path) != 0) {
        return cannot_write(file->path, error);
    }
    return sync_folder(file, error);
}

void partial_file_close(PartialFile *file, bool is_worthless)
{
    if (!file->stream) {
        return;
    }
    (void)fflush(file->stream);
    const int descriptor = fileno(file->stream);
    struct stat status;
    if (is_still_partial(file, descriptor, &status) && (is_worthless || status.st_size == 0)) {
        (void)unlink(file->partial_path);
    }
    /* Closing alone would leave the lock with any process that was forked meanwhile. */
    (void)flock(descriptor, LOCK_UN);
    (void)fclose(g_steal_pointer(&file->stream));
}
