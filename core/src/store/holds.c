#include "holds.h"

#include <stdlib.h>

static GMutex mutex;
static atomic_uint n_holds; /* nearly always 0, which spares arenas the mutex */
static GSList *holds;       /* addresses */
static GSList *waiting;     /* Allocation: freed by its arena, but still held */

static bool has_hold_within(const char *memory, size_t size)
{
    const GSList *hold = holds;
    while (hold && (uintptr_t)hold->data - (uintptr_t)memory >= size) {
        hold = hold->next;
    }
    return hold != NULL;
}

bool is_held(const char *memory, size_t size)
{
    if (n_holds == 0) {
        return false;
    }
    g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&mutex);
    return has_hold_within(memory, size);
}

static void give_back(const Allocation *allocation)
{
    if (allocation->is_mapped) {
        host_unmap(allocation->memory, allocation->size);
    } else if (allocation->is_on_device) {
        allocation->driver.free(allocation->driver.gpu, allocation->memory);
    } else {
        free(allocation->memory);
    }
}

void free_unless_held(Allocation allocation)
{
    if (n_holds > 0) {
        g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&mutex);
        if (has_hold_within(allocation.memory, allocation.size)) {
            waiting = g_slist_prepend(waiting, g_memdup2(&allocation, sizeof allocation));
            return;
        }
    }
    give_back(&allocation);
}

void sg_hold_memory(const void *address)
{
    g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&mutex);
    holds = g_slist_prepend(holds, (void *)address);
    n_holds++;
}

void sg_release_memory(const void *address)
{
    g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&mutex);
    holds = g_slist_remove(holds, address);
    n_holds = g_slist_length(holds);
    for (GSList *entry = waiting, *next; entry; entry = next) {
        Allocation *allocation = entry->data;
        next = entry->next;
        if (!has_hold_within(allocation->memory, allocation->size)) {
            give_back(allocation);
            g_free(allocation);
            waiting = g_slist_delete_link(waiting, entry);
        }
    }
}
