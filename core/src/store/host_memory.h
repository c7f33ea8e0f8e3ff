/* Large blocks of host memory, and living under a cap on the address space such as `ulimit -v`.
 *
 * GLib aborts if one of its small allocations fails. So under a cap, large blocks and threads are
 * refused while there is still room for those, and for closing the output. */
#ifndef CORE_STORE_HOST_MEMORY_H
#define CORE_STORE_HOST_MEMORY_H

#include <stddef.h>
#include <stdint.h>

enum { HOST_ALIGNMENT = 256, HUGE_PAGE = 2 << 20 };

/* For free(): aligned for any vector, and if large, on huge pages, since look-ups across megabytes
 * would otherwise miss the TLB. NULL if there is no room. */
void *host_allocate(size_t size);
/* Likewise, but the system gets it back at once: malloc() keeps freed blocks for each thread. */
void *host_map(size_t size);
void host_unmap(void *memory, size_t size);
/* Gives a mapping all its pages now. A GPU's driver would do that under a lock that stops every
 * thread's launches. */
void host_populate(void *memory, size_t size);

/* From 1 to `wanted`: so many threads take at most half of the address space that is left. */
uint32_t host_affordable_threads(uint32_t wanted);

#endif
