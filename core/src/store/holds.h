/* Memory of arenas that a program has asked to keep; see sg_hold_memory(). It may outlast its job,
 * so the list is the process's. Any thread may call these. */
#ifndef CORE_STORE_HOLDS_H
#define CORE_STORE_HOLDS_H

#include "arena.h"

/* Memory that came from the system in one piece. */
typedef struct {
    char *memory;
    size_t size;
    bool is_mapped, is_on_device;
    GpuDriver driver;
} Allocation;

bool is_held(const char *memory, size_t size);
/* Gives it back to the system now, or else when the last hold within it ends. */
void free_unless_held(Allocation allocation);

#endif
