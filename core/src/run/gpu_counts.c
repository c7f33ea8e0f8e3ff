#include "gpu_counts.h"

#include <string.h>

/* The block has the stop flag, the events' source ids, and then the slots. A slot has the offsets,
 * of which the last is the number of rows needed, and a count of the events reported. */
enum { IDS_WORD = 2, SLOT_EXTRA_WORDS = 2, MIN_CAPACITY = 256 };

static size_t first_word(const GpuCounts *counts, uint32_t slot)
{
    const size_t n_events = counts->n_events;
    return IDS_WORD + 2 * n_events + slot * (n_events + SLOT_EXTRA_WORDS);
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

uint32_t *gpu_counts_offsets(const GpuCounts *counts, Side side, uint32_t slot)
{
    return counts->block[side] + first_word(counts, slot);
}

SgRows gpu_counts_use(GpuCounts *counts, uint32_t slot, const Module *module, const Arena *arena)
{
    const double usual = arena->exact ? 0 : (double)counts->usual_rows[slot] * counts->n_events;
    const uint64_t guess = arena->budget->starve ? 0 : (uint64_t)(1.2 * usual) + MIN_CAPACITY;
    const uint64_t least = counts->slots[slot].least_capacity;
    const uint32_t capacity = (uint32_t)MIN(MAX(guess, least), TABLE_MAX_ROWS);
    counts->slots[slot] = (Slot){true, module, capacity, least};
    return (SgRows){0, capacity, gpu_counts_offsets(counts, DEVICE, slot)};
}

uint32_t gpu_counts_rows(const GpuCounts *counts, uint32_t slot)
{
    return gpu_counts_offsets(counts, HOST, slot)[counts->n_events];
}

/* Room rises at once with the need, and falls slowly. */
void gpu_counts_learn(GpuCounts *counts)
{
    const float n_events = (float)counts->n_events;
    const float decay = 1 - MIN(0.05f, 2e-4f * n_events);
    for (uint32_t s = 0; s < counts->n_slots; s++) {
        if (counts->slots[s].is_used) {
            const float before = decay * counts->usual_rows[s];
            counts->usual_rows[s] = MAX(before, (float)gpu_counts_rows(counts, s) / n_events);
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
        /* A list of claimed places stops being counted when it overflows. */
        const bool is_whole_count = gpu_counts_offsets(counts, HOST, s)[counts->n_events + 1] != 0;
        slot->least_capacity = is_whole_count ? needed : 2 * needed;
        is_explained = true;
    }
    return is_explained ? SG_OK
                        : error_set(error, SG_FAILED,
                                    "a kernel reported an overflow, but every output had room");
}
