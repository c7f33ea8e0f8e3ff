/* HDF5 and GLib crash when they get no memory, as under `ulimit -v`. So whatever grows with a file
 * asks here first. */
#ifndef PLUGINS_IO_LIB_SPARE_MEMORY_H
#define PLUGINS_IO_LIB_SPARE_MEMORY_H

#include <sagitta/plugin.h>

#include <sys/mman.h>

/* Whether `size` bytes can be had, with enough left for those libraries. */
static inline bool has_spare_memory(size_t size)
{
    const size_t wanted = size + (16 << 20);
    void *trial = mmap(NULL, wanted, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && munmap(trial, wanted) == 0;
}

/* Before a plugin's first call of HDF5, which takes memory to start and to open a file. */
static inline SgStatus check_spare_memory(SgCall *call, const char *path)
{
    return has_spare_memory(0) ? SG_OK
                               : sg_fail(call, "cannot open %s: the system is out of memory", path);
}

#endif
