#include "plugins/lib/vector.h"
#include "plugins/tracking/tracks/basic.h"
#include "plugins/tracking/tracks/graded.h"

/* Scratch memory with every bit set. */
static void *scratch_of_ones(SgCall *call, size_t count, size_t element_size)
{
    void *memory = call->host->scratch(call, count, element_size);
    return memory ? memset(memory, 0xff, count * element_size) : NULL;
}

static uint32_t list_passing(Event event, uint32_t *restrict rows)
{
    const size_t count = event.candidates.rows.count;
#pragma omp simd
    for (size_t track = 0; track < count; track++) {
        rows[track] = passes_cuts(&event, track);
    }
    uint32_t n_passed = 0;
    for (uint32_t track = 0; track < count; track++) {
        const uint32_t passes = rows[track] & passes_score(&event, track);
        rows[n_passed] = track;
        n_passed += passes;
    }
    return n_passed;
}

/* Each method lists the accepted tracks in `rows`, and returns their number. */

static uint32_t select_basic(SgCall *call, const Event *event, uint32_t *rows, uint8_t *qualities)
{
    const SgTracksIn *all = &event->candidates;
    const uint32_t n_passed = list_passing(*event, rows);
    const uint32_t n_slots = slots_for(all->items.count);
    const BestRanks best = {.slots = scratch_of_ones(call, n_slots, sizeof(uint32_t)),
                            .doublet = SG_SCRATCH(call, uint32_t, all->items.count),
                            .on_doublet = scratch_of_ones(call, all->items.count, sizeof(uint64_t)),
                            .on_hit = scratch_of_ones(call, event->n_hits, sizeof(uint64_t)),
                            .n_slots = n_slots};
    if (!best.slots || !best.doublet || !best.on_doublet || !best.on_hit) {
        return 0;
    }
    for (uint32_t k = 0; k < n_passed; k++) {
        claim_doublets(event, &best, rows[k]);
    }
    uint32_t n_left = 0;
    for (uint32_t k = 0; k < n_passed; k++) {
        rows[n_left] = rows[k];
        n_left += wins_doublets(event, &best, rows[k]);
    }
    for (uint32_t k = 0; k < n_left; k++) {
        claim_hits(event, &best, rows[k]);
    }
    uint32_t n_accepted = 0;
    for (uint32_t k = 0; k < n_left; k++) {
        rows[n_accepted] = rows[k];
        n_accepted += wins_hits(event, &best, rows[k]);
    }
    uint32_t n_kept = 0;
    for (uint32_t k = 0; k < n_accepted; k++) {
        const uint8_t quality = quality_of(event, rows[k]);
        qualities[rows[k]] = quality;
        rows[n_kept] = rows[k];
        n_kept += quality >= event->self->lowest_quality;
    }
    return n_kept;
}

static uint32_t select_graded(SgCall *call, const Event *event, uint32_t *rows, uint8_t *qualities)
{
    const uint32_t count = event->candidates.rows.count;
    const Rivals rivals = {.head = scratch_of_ones(call, event->n_hits, sizeof(uint32_t)),
                           .next = SG_SCRATCH(call, uint32_t, event->candidates.items.count),
                           .track = SG_SCRATCH(call, uint32_t, event->candidates.items.count),
                           .n_layers = SG_SCRATCH(call, uint32_t, count),
                           .direction = SG_SCRATCH(call, SgTrackDirection, count)};
    uint8_t *before = SG_SCRATCH(call, uint8_t, count);
    if (!rivals.head || call->status != SG_OK) {
        return 0;
    }
    for (uint32_t track = 0; track < count; track++) {
        qualities[track] = grade(event, &rivals, track);
    }
    for (int round = 0; round < N_ROUNDS; round++) {
        memcpy(before, qualities, count);
        for (uint32_t track = 0; track < count; track++) {
            qualities[track] = after_round(event, &rivals, before, (Round)round, track);
        }
    }
    uint32_t n_accepted = 0;
    for (uint32_t track = 0; track < count; track++) {
        rows[n_accepted] = track;
        n_accepted += qualities[track] >= event->self->lowest_quality;
    }
    return n_accepted;
}

SG_VECTOR_METHOD(tracks_cpu)
{
    Tracks *self = module;
    const bool has_scores = sg_is_bound(self->scores.rows);
    if (has_scores && self->scores.rows.count != self->candidates.rows.count) {
        return sg_fail(call, SCORES_MISMATCH);
    }
    const Event event = {self, self->candidates, has_scores ? self->scores.score : NULL,
                         self->hits.module, self->hits.rows.count};
    uint32_t *rows = SG_SCRATCH(call, uint32_t, self->candidates.rows.count);
    uint8_t *qualities = SG_SCRATCH(call, uint8_t, self->candidates.rows.count);
    if (call->status != SG_OK) {
        return call->status;
    }
    const uint32_t count = self->method == METHOD_BASIC
                               ? select_basic(call, &event, rows, qualities)
                               : select_graded(call, &event, rows, qualities);
    SgTracksIn judged = self->candidates;
    judged.quality = qualities;
    if (call->status != SG_OK || !sg_copy_tracks(call, &self->tracks, &judged, rows, count)) {
        return call->status;
    }
    return SG_OK;
}
