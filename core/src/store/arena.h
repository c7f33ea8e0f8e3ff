/* Memory for batches: taken from the system in large chunks, within a budget, and reused. */
#ifndef CORE_STORE_ARENA_H
#define CORE_STORE_ARENA_H

#include "error.h"
#include "host_memory.h"

#include <stdatomic.h>

typedef enum { MEMORY_HOST, MEMORY_DEVICE } MemoryKind;

/* An ordered queue of work on a GPU. */
typedef struct Stream Stream;

/* What arenas ask of a GPU's driver. Any thread may call these. */
typedef struct {
    uint32_t gpu;
    void *(*allocate)(uint32_t gpu, size_t size);
    void (*free)(uint32_t gpu, void *memory);
    void (*pin)(uint32_t gpu, void *host_memory, size_t size);
    void (*unpin)(uint32_t gpu, void *host_memory);
    void (*fill)(Stream *stream, void *memory, uint8_t byte, size_t size);
} GpuDriver;

/* One kind of memory, shared by the arenas of all threads. */
typedef struct {
    MemoryKind kind;
    GpuDriver driver;
    uint64_t limit;
    uint64_t reserved;        /* bytes that count against the limit, but lie in other budgets */
    uint64_t exempt;          /* bytes, in use or reserved, that do not count against it */
    uint64_t max_event_bytes; /* of one extent of a product, in a budget without a limit */
    size_t smallest_chunk;    /* 0 for the default */
    _Atomic uint64_t used, peak;
    atomic_bool is_exhausted; /* the latest refusal was the system's, within the limit */
    bool poison;
    uint8_t poison_byte;
    bool starve; /* outputs get no room beyond what they ask for */
    GMutex mutex;
    GPtrArray *idle_arenas;
    uint32_t n_arenas; /* idle or not */
} Budget;

/* Used by one thread at a time. On the device, a freed block may be taken again at once, because
 * all that touches it is ordered by the arena's stream. */
typedef struct {
    Budget *budget;
    Stream *stream;
    bool exact; /* an allocation per block, so that no room is wasted */
    GArray *chunks;
    size_t live, peak_live, next_chunk_size;
    size_t refused; /* what the budget would have held, had the last failed request succeeded */
} Arena;

void budget_init(Budget *budget, MemoryKind kind, uint64_t limit);
void budget_clear(Budget *budget);
/* Gives the memory of idle arenas back to the system. */
void budget_trim(Budget *budget);
/* The most that its arenas may hold. */
uint64_t budget_room(const Budget *budget);
/* Whether another arena, filled like the present ones, would keep the budget within `bytes`. */
bool budget_affords_arena(Budget *budget, uint64_t bytes);

/* An empty arena, with the chunks of an earlier one if any is idle. Safe from any thread. */
Arena *arena_take(Budget *budget);
void arena_give_back(Arena *arena);

/* Aligned for any vector; NULL if the budget or the system has no room. */
void *arena_allocate(Arena *arena, size_t size, bool is_scratch);
/* Prepares an empty arena to hold `size` bytes in one chunk. A new chunk gets some room to spare.
 */
void arena_expect(Arena *arena, size_t size);
void *arena_first_chunk(const Arena *arena, size_t *size);
/* Pins the host memory that it has now, so that the GPU can copy it at full speed while the host
 * goes on. */
void arena_pin(Arena *arena);
void arena_free(Arena *arena, void *memory);
void arena_free_scratch(Arena *arena);
/* Frees every block. */
void arena_reset(Arena *arena);
/* Likewise, and gives the chunks back to the system. */
void arena_trim(Arena *arena);

#endif
