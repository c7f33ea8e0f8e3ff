#include "arena.h"

#include "holds.h"

#include <string.h>

enum { ALIGNMENT = HOST_ALIGNMENT, SMALLEST_CHUNK = 1 << 16 };

typedef struct {
    size_t offset, size;
    bool is_scratch;
} Block;

typedef struct {
    char *memory;
    size_t size;
    GArray *blocks; /* in use, by offset */
    bool is_mapped, is_pinned;
} Chunk;

void budget_init(Budget *budget, MemoryKind kind, uint64_t limit)
{
    *budget = (Budget){.kind = kind,
                       .limit = limit,
                       .max_event_bytes = UINT64_MAX,
                       .idle_arenas = g_ptr_array_new()};
    g_mutex_init(&budget->mutex);
}

void budget_trim(Budget *budget)
{
    g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&budget->mutex);
    while (budget->idle_arenas->len > 0) {
        Arena *arena = g_ptr_array_steal_index_fast(budget->idle_arenas, 0);
        arena_trim(arena);
        g_array_unref(arena->chunks);
        g_free(arena);
        budget->n_arenas--;
    }
}

uint64_t budget_room(const Budget *budget)
{
    return budget->limit - MIN(budget->limit, budget->reserved);
}

bool budget_affords_arena(Budget *budget, uint64_t bytes)
{
    const uint64_t used = budget->used;
    if (used <= bytes / 2) {
        return true;
    }
    g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&budget->mutex);
    return budget->idle_arenas->len > 0 || used + used / MAX(budget->n_arenas, 1) <= bytes;
}

void budget_clear(Budget *budget)
{
    if (budget->idle_arenas) {
        budget_trim(budget);
        g_ptr_array_unref(budget->idle_arenas);
        g_mutex_clear(&budget->mutex);
    }
}

static uint64_t counted(const Budget *budget, uint64_t used)
{
    used += budget->reserved;
    return used - MIN(used, budget->exempt);
}

/* Checked before it is added, so that a request which fails cannot make another thread's fail. */
static bool charge(Budget *budget, size_t size)
{
    uint64_t used = budget->used;
    while (counted(budget, used + size) <= budget->limit) {
        if (atomic_compare_exchange_weak(&budget->used, &used, used + size)) {
            return true;
        }
    }
    return false;
}

/* Gives the chunk `size` bytes from the system. */
static bool fill_chunk(const Arena *arena, Chunk *chunk, size_t size)
{
    Budget *budget = arena->budget;
    if (!charge(budget, size)) {
        budget->is_exhausted = false;
        return false;
    }
    /* Sanitizers watch only the heap, which also serves a reader's scratch arrays faster. */
    chunk->is_mapped = budget->kind == MEMORY_HOST && size >= SMALLEST_CHUNK && !budget->poison &&
                       (!arena->exact || budget->limit < UINT64_MAX);
    chunk->size = size;
    chunk->memory = chunk->is_mapped ? host_map(size)
                    : budget->kind == MEMORY_HOST
                        ? host_allocate(size)
                        : budget->driver.allocate(budget->driver.gpu, size);
    if (!chunk->memory) {
        atomic_fetch_sub(&budget->used, size);
        budget->is_exhausted = true;
        return false;
    }
    const uint64_t used = budget->used;
    uint64_t peak = budget->peak;
    while (peak < used && !atomic_compare_exchange_weak(&budget->peak, &peak, used)) {
    }
    return true;
}

static Chunk *chunk_at(const Arena *arena, guint index)
{
    return &g_array_index(arena->chunks, Chunk, index);
}

static void remove_chunk(Arena *arena, guint index)
{
    Chunk *chunk = chunk_at(arena, index);
    Budget *budget = arena->budget;
    if (chunk->is_pinned) {
        budget->driver.unpin(budget->driver.gpu, chunk->memory);
    }
    free_unless_held((Allocation){chunk->memory, chunk->size, chunk->is_mapped,
                                  budget->kind == MEMORY_DEVICE, budget->driver});
    atomic_fetch_sub(&budget->used, chunk->size);
    g_array_unref(chunk->blocks);
    g_array_remove_index(arena->chunks, index);
}

static bool has_chunk_per_block(const Arena *arena)
{
    return arena->exact || arena->budget->poison;
}

static Chunk *add_chunk(Arena *arena, size_t needed)
{
    const size_t smallest = MAX(arena->budget->smallest_chunk, SMALLEST_CHUNK);
    const size_t roomy = MAX(MAX(arena->next_chunk_size, arena->live / 2), smallest);
    Chunk chunk = {0};
    const bool is_roomy =
        !has_chunk_per_block(arena) && roomy > needed && fill_chunk(arena, &chunk, roomy);
    if (!is_roomy && !fill_chunk(arena, &chunk, needed)) {
        return NULL;
    }
    arena->next_chunk_size = 0;
    chunk.blocks = g_array_new(FALSE, FALSE, sizeof(Block));
    g_array_append_val(arena->chunks, chunk);
    return chunk_at(arena, arena->chunks->len - 1);
}

/* Takes the first gap that is large enough, which keeps the memory in use warm in the cache. */
static char *place(Chunk *chunk, Block block)
{
    for (guint i = 0; i <= chunk->blocks->len; i++) {
        const Block *next = i < chunk->blocks->len ? &g_array_index(chunk->blocks, Block, i) : NULL;
        if (block.offset + block.size <= (next ? next->offset : chunk->size)) {
            g_array_insert_val(chunk->blocks, i, block);
            return chunk->memory + block.offset;
        }
        if (next) {
            block.offset = (next->offset + next->size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        }
    }
    return NULL;
}

void *arena_allocate(Arena *arena, size_t size, bool is_scratch)
{
    const Block block = {.size = CLAMP(size, 1, SIZE_MAX >> 8), .is_scratch = is_scratch};
    char *memory = NULL;
    for (guint i = 0; !memory && !has_chunk_per_block(arena) && i < arena->chunks->len; i++) {
        memory = place(chunk_at(arena, i), block);
    }
    if (!memory) {
        Chunk *chunk = add_chunk(arena, block.size);
        if (!chunk) {
            arena->refused = counted(arena->budget, arena->budget->used + block.size);
            return NULL;
        }
        memory = place(chunk, block);
    }
    arena->live += block.size;
    arena->peak_live = MAX(arena->peak_live, arena->live);
    if (arena->budget->poison && arena->budget->kind == MEMORY_DEVICE) {
        arena->budget->driver.fill(arena->stream, memory, arena->budget->poison_byte, size);
    } else if (arena->budget->poison) {
        memset(memory, arena->budget->poison_byte, size);
    }
    return memory;
}

void arena_expect(Arena *arena, size_t size)
{
    if (arena->chunks->len > 0 && chunk_at(arena, 0)->size < size) {
        arena_trim(arena);
    }
    if (arena->chunks->len == 0 && arena->next_chunk_size < size) {
        arena->next_chunk_size = size + MIN(size / 4, (size_t)256 << 20);
    }
}

void *arena_first_chunk(const Arena *arena, size_t *size)
{
    *size = arena->chunks->len > 0 ? chunk_at(arena, 0)->size : 0;
    return *size > 0 ? chunk_at(arena, 0)->memory : NULL;
}

/* Only mapped chunks have their pages to themselves. */
void arena_pin(Arena *arena)
{
    const GpuDriver *driver = &arena->budget->driver;
    for (guint i = 0; i < arena->chunks->len; i++) {
        Chunk *chunk = chunk_at(arena, i);
        if (chunk->is_mapped && !chunk->is_pinned) {
            host_populate(chunk->memory, chunk->size);
            driver->pin(driver->gpu, chunk->memory, chunk->size);
            chunk->is_pinned = true;
        }
    }
}

/* Frees the block at `memory`, or all scratch blocks if that is NULL. */
static void free_blocks(Arena *arena, const char *memory)
{
    for (guint c = arena->chunks->len; c-- > 0;) {
        Chunk *chunk = chunk_at(arena, c);
        for (guint b = chunk->blocks->len; b-- > 0;) {
            const Block *block = &g_array_index(chunk->blocks, Block, b);
            const char *start = chunk->memory + block->offset;
            if ((memory ? start == memory : block->is_scratch) && !is_held(start, block->size)) {
                arena->live -= block->size;
                g_array_remove_index(chunk->blocks, b);
            }
        }
        if (chunk->blocks->len == 0 && has_chunk_per_block(arena)) {
            remove_chunk(arena, c);
        }
    }
}

void arena_free(Arena *arena, void *memory)
{
    free_blocks(arena, memory);
}

void arena_free_scratch(Arena *arena)
{
    free_blocks(arena, NULL);
}

void arena_trim(Arena *arena)
{
    while (arena->chunks->len > 0) {
        remove_chunk(arena, arena->chunks->len - 1);
    }
    arena->live = arena->peak_live = arena->next_chunk_size = 0;
}

void arena_reset(Arena *arena)
{
    if (has_chunk_per_block(arena) ||
        (arena->chunks->len == 1 &&
         is_held(chunk_at(arena, 0)->memory, chunk_at(arena, 0)->size))) {
        arena_trim(arena);
    } else if (arena->chunks->len > 1) {
        /* It outgrew its chunk: next time take a single one, with some room to spare. */
        const size_t size = MAX(arena->peak_live, chunk_at(arena, 0)->size);
        arena_trim(arena);
        arena->next_chunk_size = size + size / 4;
    } else if (arena->chunks->len == 1) {
        g_array_set_size(chunk_at(arena, 0)->blocks, 0);
    }
    arena->live = arena->peak_live = 0;
}

Arena *arena_take(Budget *budget)
{
    g_mutex_lock(&budget->mutex);
    GPtrArray *idle = budget->idle_arenas;
    Arena *arena = idle->len ? g_ptr_array_steal_index_fast(idle, idle->len - 1) : NULL;
    budget->n_arenas += !arena;
    g_mutex_unlock(&budget->mutex);
    if (!arena) {
        arena = g_new(Arena, 1);
        *arena = (Arena){.budget = budget, .chunks = g_array_new(FALSE, FALSE, sizeof(Chunk))};
    }
    return arena;
}

void arena_give_back(Arena *arena)
{
    if (!arena) {
        return;
    }
    arena_reset(arena);
    arena->exact = false;
    g_mutex_lock(&arena->budget->mutex);
    g_ptr_array_add(arena->budget->idle_arenas, arena);
    g_mutex_unlock(&arena->budget->mutex);
}
