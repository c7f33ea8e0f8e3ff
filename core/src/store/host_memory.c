#include "host_memory.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { HEADROOM = 64 << 20 };
/* A stack, and the heap that glibc reserves for each thread. */
enum { THREAD_BYTES = (8 + 64) << 20 };

static char *map(size_t size, int flags)
{
    char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static bool leaves_headroom(size_t size)
{
    if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA)) {
        return true;
    }
    char *trial = size < SIZE_MAX - HEADROOM ? map(size + HEADROOM, MAP_NORESERVE) : NULL;
    return trial && munmap(trial, size + HEADROOM) == 0;
}

void *host_allocate(size_t size)
{
    const bool is_large = size >= HUGE_PAGE;
    void *memory;
    if (!leaves_headroom(size) ||
        posix_memalign(&memory, is_large ? HUGE_PAGE : HOST_ALIGNMENT, size) != 0) {
        return NULL;
    }
    if (is_large) {
        (void)madvise(memory, size, MADV_HUGEPAGE);
    }
    return memory;
}

void *host_map(size_t size)
{
    const size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *wide = leaves_headroom(size) ? map(size + slack, 0) : NULL;
    if (!wide || !slack) {
        return wide;
    }
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t before = -(uintptr_t)wide % HUGE_PAGE;
    char *memory = wide + before;
    if (before > 0) {
        munmap(wide, before);
    }
    munmap(memory + (size + page - 1) / page * page, slack - before);
    (void)madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

void host_unmap(void *memory, size_t size)
{
    munmap(memory, size);
}

void host_populate(G_GNUC_UNUSED void *memory, G_GNUC_UNUSED size_t size)
{
#ifdef MADV_POPULATE_WRITE
    (void)madvise(memory, size, MADV_POPULATE_WRITE);
#endif
}

uint32_t host_affordable_threads(uint32_t wanted)
{
    while (wanted > 1 && !leaves_headroom((size_t)2 * THREAD_BYTES * (wanted - 1))) {
        wanted -= (wanted + 7) / 8;
    }
    return wanted;
}
