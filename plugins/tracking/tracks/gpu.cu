/* The basic method has a kernel for each step. In the graded one, one block takes an event through
 * all steps, with barriers between them. */
#include "plugins/tracking/lib/track_subset.cuh"
#include "plugins/tracking/tracks/basic.h"
#include "plugins/tracking/tracks/graded.h"

enum { THREADS = 1024, STEP_THREADS = 128, LISTING_THREADS = 512 };

/* The qualities and the list of the accepted tracks, for the whole batch. */
typedef struct {
    uint8_t *qualities;
    SgTrackSubset subset;
    uint32_t scores_mismatch; /* an error code */
} Selection;

/* False if the block has nothing to do. */
static __device__ bool open_event(SgGpuBatch batch, const Tracks *self, uint32_t scores_mismatch,
                                  Event *event)
{
    if (sg_gpu_stopped(batch)) {
        return false;
    }
    event->self = self;
    event->candidates = sg_gpu_tracks_of_event(self->candidates);
    event->modules = self->hits.module + sg_gpu_first(self->hits.rows);
    event->n_hits = sg_gpu_count(self->hits.rows);
    event->scores = NULL;
    if (self->scores.score) {
        event->scores = self->scores.score + sg_gpu_first(self->scores.rows);
        if (sg_gpu_count(self->scores.rows) != event->candidates.rows.count) {
            sg_gpu_fail(batch, scores_mismatch);
            return false;
        }
    }
    return true;
}

static __device__ BestRanks best_ranks_of(const Event *event, BestRanks all)
{
    const size_t first_item = sg_gpu_first(event->candidates.items);
    const BestRanks best = {all.slots + 2 * first_item, all.doublet + first_item,
                            all.on_doublet + first_item,
                            all.on_hit + sg_gpu_first(event->self->hits.rows),
                            slots_for(event->candidates.items.count)};
    return best;
}

typedef enum { APPLY_CUTS, SETTLE_DOUBLETS, SETTLE_HITS } BasicStep;

/* Until the last step, a track that is still in the running is marked as loose. */
static __device__ __forceinline__ void take_step(SgGpuBatch batch, const Tracks *self,
                                                 Selection selection, BestRanks all, BasicStep step)
{
    Event event;
    if (!open_event(batch, self, selection.scores_mismatch, &event)) {
        return;
    }
    const BestRanks best = best_ranks_of(&event, all);
    uint8_t *qualities = selection.qualities + sg_gpu_first(self->candidates.rows);
    SG_GPU_FOR_ROWS (track, event.candidates.rows.count) {
        uint8_t quality = SG_QUALITY_BAD;
        if (step == APPLY_CUTS) {
            if (passes_score(&event, track) & passes_cuts(&event, track)) {
                claim_doublets(&event, &best, track);
                quality = SG_QUALITY_LOOSE;
            }
        } else if (step == SETTLE_DOUBLETS) {
            if (qualities[track] == SG_QUALITY_LOOSE && wins_doublets(&event, &best, track)) {
                claim_hits(&event, &best, track);
                quality = SG_QUALITY_LOOSE;
            }
        } else if (qualities[track] == SG_QUALITY_LOOSE && wins_hits(&event, &best, track)) {
            quality = quality_of(&event, track);
        }
        qualities[track] = quality;
    }
}

static __global__ void apply_cuts(SgGpuBatch batch, const __grid_constant__ Tracks self,
                                  Selection selection, BestRanks all)
{
    take_step(batch, &self, selection, all, APPLY_CUTS);
}

static __global__ void settle_doublets(SgGpuBatch batch, const __grid_constant__ Tracks self,
                                       Selection selection, BestRanks all)
{
    take_step(batch, &self, selection, all, SETTLE_DOUBLETS);
}

static __global__ void settle_hits(SgGpuBatch batch, const __grid_constant__ Tracks self,
                                   Selection selection, BestRanks all)
{
    take_step(batch, &self, selection, all, SETTLE_HITS);
}

static __global__ void __launch_bounds__(LISTING_THREADS)
    list_accepted(SgGpuBatch batch, const __grid_constant__ Tracks self, Selection selection)
{
    if (!sg_gpu_stopped(batch)) {
        const SgTracksIn candidates = sg_gpu_tracks_of_event(self.candidates);
        sg_gpu_list_tracks(batch, selection.subset, &self.tracks, &candidates,
                           selection.qualities + sg_gpu_first(candidates.rows),
                           self.lowest_quality);
    }
}

static __global__ void __launch_bounds__(THREADS)
    select_graded(SgGpuBatch batch, const __grid_constant__ Tracks self, Selection selection,
                  Rivals all, uint8_t *all_before)
{
    Event event;
    if (!open_event(batch, &self, selection.scores_mismatch, &event)) {
        return;
    }
    const uint32_t first = sg_gpu_first(self.candidates.rows);
    const uint32_t first_item = sg_gpu_first(self.candidates.items);
    const Rivals rivals = {all.head + sg_gpu_first(self.hits.rows), all.next + first_item,
                           all.track + first_item, all.n_layers + first, all.direction + first};
    uint8_t *qualities = selection.qualities + first;
    uint8_t *before = all_before + first;
    SG_GPU_FOR_ROWS (hit, event.n_hits) {
        rivals.head[hit] = SG_NONE;
    }
    __syncthreads();
    SG_GPU_FOR_ROWS (track, event.candidates.rows.count) {
        qualities[track] = grade(&event, &rivals, track);
    }
    for (int round = 0; round < N_ROUNDS; round++) {
        SG_GPU_FOR_ROWS (track, event.candidates.rows.count) {
            before[track] = qualities[track];
        }
        __syncthreads();
        SG_GPU_FOR_ROWS (track, event.candidates.rows.count) {
            qualities[track] = after_round(&event, &rivals, before, (Round)round, track);
        }
        __syncthreads();
    }
    sg_gpu_list_tracks(batch, selection.subset, &self.tracks, &event.candidates, qualities,
                       self.lowest_quality);
}

static void enqueue_basic(SgCall *call, const Tracks *self, Selection selection)
{
    const size_t n_items = self->candidates.items.capacity;
    /* One allocation, for one fill: the two arrays of ranks, and two slots for each item. */
    const size_t n_words = 2 * n_items + self->hits.rows.capacity;
    uint64_t *words = SG_SCRATCH(call, uint64_t, n_words);
    uint32_t *doublet = SG_SCRATCH(call, uint32_t, n_items);
    if (call->status != SG_OK) {
        return;
    }
    const BestRanks best = {(uint32_t *)words, doublet, words + n_items, words + 2 * n_items, 0};
    const dim3 grid = sg_gpu_row_grid(call, self->candidates.rows, STEP_THREADS);
    sg_gpu_fill_bytes(call, words, 0xff, n_words * sizeof *words);
    SG_LAUNCH(apply_cuts, grid, STEP_THREADS, call, *self, selection, best);
    SG_LAUNCH(settle_doublets, grid, STEP_THREADS, call, *self, selection, best);
    SG_LAUNCH(settle_hits, grid, STEP_THREADS, call, *self, selection, best);
    SG_LAUNCH(list_accepted, sg_gpu_event_grid(call), LISTING_THREADS, call, *self, selection);
}

static void enqueue_graded(SgCall *call, const Tracks *self, Selection selection)
{
    const size_t n_rows = self->candidates.rows.capacity;
    const size_t n_items = self->candidates.items.capacity;
    const Rivals rivals = {SG_SCRATCH(call, uint32_t, self->hits.rows.capacity),
                           SG_SCRATCH(call, uint32_t, n_items), SG_SCRATCH(call, uint32_t, n_items),
                           SG_SCRATCH(call, uint32_t, n_rows),
                           SG_SCRATCH(call, SgTrackDirection, n_rows)};
    uint8_t *before = SG_SCRATCH(call, uint8_t, n_rows);
    if (call->status == SG_OK) {
        SG_LAUNCH(select_graded, sg_gpu_event_grid(call), THREADS, call, *self, selection, rivals,
                  before);
    }
}

SG_METHOD(tracks_gpu)
{
    const Tracks *self = (const Tracks *)module;
    const Selection selection = {SG_SCRATCH(call, uint8_t, self->candidates.rows.capacity),
                                 sg_gpu_track_subset(call, self->candidates.rows),
                                 sg_gpu_error(call, SCORES_MISMATCH)};
    if (self->method == METHOD_BASIC) {
        enqueue_basic(call, self, selection);
    } else {
        enqueue_graded(call, self, selection);
    }
    if (call->status == SG_OK) {
        sg_gpu_copy_tracks(call, selection.subset, &self->tracks, &self->candidates,
                           selection.qualities);
    }
    return sg_gpu_enqueued(call);
}
