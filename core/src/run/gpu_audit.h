/* Finding kernels that write past the end of an array, which no result would show. This waits for
 * the GPU, so it is done only with both SgOptions.starve and SgOptions.poison. */
#ifndef CORE_RUN_GPU_AUDIT_H
#define CORE_RUN_GPU_AUDIT_H

#include "device.h"
#include "graph/module.h"

/* Poisoned rows behind an array, which no kernel may touch. */
enum { GUARD_ROWS = 1024 };

typedef struct {
    const void *memory; /* on the device */
    size_t size;
    const char *label, *column; /* NULL for scratch memory */
} Guard;

static inline bool is_audited(const Arena *arena)
{
    return arena->budget->starve && arena->budget->poison;
}

/* As table_allocate(), with a Guard behind each array. */
bool audit_allocate(Table *table, Extent extent, uint32_t capacity, GArray *guards);
/* Waits for the kernels, and checks the guards. */
SgStatus audit_guards(const GArray *guards, const Arena *arena, SgError *error);

#endif
