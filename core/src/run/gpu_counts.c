#include "gpu_counts.h"

#include <sagitta/team_host.h>

#include <string.h>

/* The block has the stop flag, the events' source ids, each module's zeros, the menu, and then the
 * slots. A slot has the offsets, of which the last is the number of rows needed, and a count of the
 * events reported. */
enum { IDS_WORD = 2, SLOT_EXTRA_WORDS = 2, MIN_CAPACITY = 256, SPARE_PLACES = 6 };

static size_t first_zero_word(const GpuCounts *counts, uint32_t position)
{
    return IDS_WORD + 2 * (size_t)counts->n_events + position * (SG_ZERO_BYTES_ / sizeof(uint32_t));
}

static size_t first_word(const GpuCounts *counts, uint32_t slot)
{
    return first_zero_word(counts, counts->n_modules) + counts->menu_words +
           slot * ((size_t)counts->n_events + SLOT_EXTRA_WORDS);
}

size_t gpu_counts_block_size(const GpuCounts *counts)
{
    return first_word(counts, counts->n_slots) * sizeof(uint32_t);
}

void gpu_counts_zero(GpuCounts *counts, const uint64_t *source_ids)
{
    memset(counts->block[HOST], 0, gpu_counts_block_size(counts));
    memcpy(counts->block[HOST] + IDS_WORD, source_ids, counts->n_events * sizeof *source_ids);
}

SgGpuBatch gpu_counts_batch(const GpuCounts *counts)
{
    return (SgGpuBatch){counts->n_events, counts->block[DEVICE],
                        (const uint64_t *)(counts->block[DEVICE] + IDS_WORD)};
}

void *gpu_counts_zeros(const GpuCounts *counts, const Module *module)
{
    return counts->block[DEVICE] + first_zero_word(counts, module->position);
}

uint32_t *gpu_counts_menu(const GpuCounts *counts, Side side)
{
    return counts->block[side] + first_word(counts, 0) - counts->menu_words;
}

uint32_t *gpu_counts_offsets(const GpuCounts *counts, Side side, uint32_t slot)
{
    return counts->block[side] + first_word(counts, slot);
}

/* The events that modules behind a gate are given, with the empty ones. */
static uint32_t count_places(const GpuCounts *counts, uint32_t gate)
{
    return gate && counts->slots[gate].is_used ? counts->slots[gate].capacity : counts->n_events;
}

SgRows gpu_counts_use(GpuCounts *counts, uint32_t slot, const Module *module, uint32_t gate,
                      const Arena *arena)
{
    const double usual =
        arena->exact ? 0 : (double)counts->usual_rows[slot] * count_places(counts, gate);
    const uint64_t guess = arena->budget->starve ? 0 : (uint64_t)(1.2 * usual) + MIN_CAPACITY;
    const uint64_t least = counts->slots[slot].least_capacity;
    const uint32_t capacity = (uint32_t)MIN(MAX(guess, least), TABLE_MAX_ROWS);
    counts->slots[slot] = (Slot){true, module, capacity, least, gate};
    return (SgRows){0, capacity, gpu_counts_offsets(counts, DEVICE, slot)};
}

SgRows gpu_counts_use_gate(GpuCounts *counts, uint32_t slot, const Arena *arena)
{
    Slot *gate = &counts->slots[slot];
    const double usual = (double)counts->usual_rows[slot] * counts->n_events;
    const uint64_t guess =
        arena->budget->starve || gate->is_tight ? 0 : (uint64_t)(1.2 * usual) + SPARE_PLACES;
    gate->is_used = true;
    gate->capacity = (uint32_t)MIN(MAX(guess, gate->least_capacity), counts->n_events);
    return (SgRows){0, gate->capacity, gpu_counts_offsets(counts, DEVICE, slot)};
}

uint32_t gpu_counts_rows(const GpuCounts *counts, uint32_t slot)
{
    return gpu_counts_offsets(counts, HOST, slot)[count_places(counts, counts->slots[slot].gate)];
}

uint32_t gpu_counts_events(const GpuCounts *counts, uint32_t gate)
{
    return gate ? gpu_counts_rows(counts, gate) : counts->n_events;
}

bool gpu_counts_tighten(GpuCounts *counts, uint32_t gate)
{
    if (gpu_counts_events(counts, gate) >= count_places(counts, gate) ||
        counts->slots[gate].is_tight) {
        return false;
    }
    counts->slots[gate].is_tight = true;
    counts->slots[gate].least_capacity = gpu_counts_events(counts, gate);
    return true;
}

/* A list of claimed places has no offsets, and stops being counted when it overflows. */
static bool has_offsets(const GpuCounts *counts, uint32_t slot)
{
    return gpu_counts_offsets(counts, HOST,
                              slot)[count_places(counts, counts->slots[slot].gate) + 1] != 0;
}

/* Room rises at once with the need, and falls slowly. Behind a gate every place gets the room of an
 * event that passed, since a module sizes its grids by the room for each. */
void gpu_counts_learn(GpuCounts *counts)
{
    const float decay = 1 - MIN(0.05f, 2e-4f * (float)counts->n_events);
    for (uint32_t s = 0; s < counts->n_slots; s++) {
        const Slot *slot = &counts->slots[s];
        const uint32_t n_places = slot->is_used ? count_places(counts, slot->gate) : 0;
        const uint32_t n_events = MIN(gpu_counts_events(counts, slot->gate), n_places);
        if (n_events > 0) {
            const float all = (float)gpu_counts_rows(counts, s);
            const float own =
                has_offsets(counts, s) ? (float)gpu_counts_offsets(counts, HOST, s)[n_events] : all;
            const float latest = MAX(MIN(own, all) / (float)n_events, all / (float)n_places);
            counts->usual_rows[s] = MAX(decay * counts->usual_rows[s], latest);
        }
    }
}

SgStatus gpu_counts_make_room(GpuCounts *counts, SgError *error)
{
    bool is_explained = false;
    for (uint32_t s = 0; s < counts->n_slots; s++) {
        Slot *slot = &counts->slots[s];
        const uint64_t needed = gpu_counts_rows(counts, s);
        if (!slot->is_used || needed <= slot->capacity) {
            continue;
        }
        if (needed > TABLE_MAX_ROWS) {
            error_set(error, SG_OUT_OF_MEMORY, "a product needs more than %u rows", TABLE_MAX_ROWS);
            return slot->module ? module_blame(slot->module, error) : error->status;
        }
        slot->least_capacity = has_offsets(counts, s) ? needed : 2 * needed;
        is_explained = true;
    }
    return is_explained ? SG_OK
                        : error_set(error, SG_FAILED,
                                    "a kernel reported an overflow, but every output had room");
}
