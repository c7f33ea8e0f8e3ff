/* pread() and pwrite() until all bytes are done. Both return an error number, or 0. */
#ifndef PLUGINS_IO_LIB_WHOLE_IO_H
#define PLUGINS_IO_LIB_WHOLE_IO_H

#include <errno.h>
#include <stdint.h>
#include <unistd.h>

/* ENODATA if the file ends first. */
static inline int read_whole(int descriptor, void *bytes, uint64_t offset, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (count == 0 || (count < 0 && errno != EINTR)) {
            return count == 0 ? ENODATA : errno;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

static inline int write_whole(int descriptor, const void *bytes, uint64_t offset, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            pwrite(descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR) {
            return errno;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

#endif
