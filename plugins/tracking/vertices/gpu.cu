/* One block takes an event through all stages, or through one stage in each kernel. */
#include "plugins/tracking/vertices/stages.h"

/* A few events leave most of the GPU idle, so their blocks are as large as can be. */
enum { THREADS = 512, MOST_THREADS = 1024, FEW_EVENTS = 32, WRITING_THREADS = 256 };
/* An event within these limits keeps its temporary columns in shared memory. Their addresses are
 * then constants, which spares registers and instructions. */
enum { SHARED_TRACKS = 1344, SHARED_SEEDS = (3 * SHARED_TRACKS - 1) / N_SEED_COLUMNS };

/* The working memory of the batch. */
typedef struct {
    uint32_t *memory;
    Counts *counts;
} Scratch;

SG_METHOD_INLINE EventTracks event_tracks(const Vertices *self)
{
    const EventTracks tracks = {&self->tracks, sg_gpu_first(self->tracks.rows),
                                sg_gpu_count(self->tracks.rows)};
    return tracks;
}

SG_METHOD_INLINE uint32_t *event_memory(EventTracks tracks, Scratch scratch)
{
    return scratch.memory + (size_t)tracks.first * WORDS_PER_TRACK;
}

SG_METHOD_INLINE void save_counts(Scratch scratch, Counts counts)
{
    if (threadIdx.x == 0) {
        scratch.counts[sg_gpu_event()] = counts;
    }
}

SG_METHOD_INLINE void size_output(SgGpuBatch batch, const Vertices *self, Counts counts)
{
    sg_gpu_set_count(batch, self->vertices.rows, counts.reported);
    sg_gpu_set_count(batch, self->vertices.items, counts.list_length);
}

SG_METHOD_INLINE bool find_vertices(SgGpuBatch batch, const Vertices *self, Scratch scratch,
                                    Work work)
{
    if (!run_stages(self, event_tracks(self), &work, STAGE_SELECT, STAGE_RANK)) {
        return false;
    }
    save_counts(scratch, work.n);
    size_output(batch, self, work.n);
    return true;
}

static __global__ void __launch_bounds__(MOST_THREADS)
    vertices_fused(SgGpuBatch batch, const __grid_constant__ Vertices self, Scratch scratch)
{
    __shared__ uint32_t shared[(int)N_TEMPORARY_COLUMNS * SHARED_TRACKS];
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const EventTracks tracks = event_tracks(&self);
    uint32_t *memory = event_memory(tracks, scratch);
    if (tracks.count > SHARED_TRACKS ||
        !find_vertices(batch, &self, scratch,
                       lay_out_apart(memory, tracks.count, shared, SHARED_TRACKS, SHARED_SEEDS))) {
        find_vertices(batch, &self, scratch, lay_out_work(memory, tracks.count));
    }
}

static __global__ void __launch_bounds__(MOST_THREADS)
    vertices_stage(SgGpuBatch batch, const __grid_constant__ Vertices self, Scratch scratch,
                   int stage)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const EventTracks tracks = event_tracks(&self);
    Work work = lay_out_work(event_memory(tracks, scratch), tracks.count);
    if (stage != STAGE_SELECT) {
        work.n = scratch.counts[sg_gpu_event()];
    }
    run_stages(&self, tracks, &work, stage, stage);
    save_counts(scratch, work.n);
    if (stage == STAGE_RANK) {
        size_output(batch, &self, work.n);
    }
}

/* A kernel of its own, since an event's rows have a place only once every event is counted. */
static __global__ void vertices_write(SgGpuBatch batch, const __grid_constant__ Vertices self,
                                      Scratch scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const EventTracks tracks = event_tracks(&self);
    Work work = lay_out_work(event_memory(tracks, scratch), tracks.count);
    work.n = scratch.counts[sg_gpu_event()];
    const uint32_t first_row = sg_gpu_first(self.vertices.rows);
    write_vertices(&work, &self.vertices, first_row, sg_gpu_first(self.vertices.items));
    FOR_EACH (rank, work.n.reported) {
        self.vertices.first_item[first_row + rank] = work.first_item[rank];
    }
}

SG_METHOD(vertices_gpu)
{
    const Vertices *self = (const Vertices *)module;
    const Scratch scratch = {
        SG_SCRATCH(call, uint32_t, (size_t)self->tracks.rows.capacity * WORDS_PER_TRACK),
        SG_SCRATCH(call, Counts, call->gpu.n_events)};
    if (call->status != SG_OK) {
        return call->status;
    }
    const dim3 grid = sg_gpu_event_grid(call);
    const uint32_t threads = call->gpu.n_events <= FEW_EVENTS ? MOST_THREADS : THREADS;
    if (self->fused) {
        SG_LAUNCH(vertices_fused, grid, threads, call, *self, scratch);
    } else {
        for (int stage = 0; stage < N_STAGES; stage = next_stage(self, stage)) {
            SG_LAUNCH(vertices_stage, grid, threads, call, *self, scratch, stage);
        }
    }
    SG_LAUNCH(vertices_write, grid, WRITING_THREADS, call, *self, scratch);
    return sg_gpu_enqueued(call);
}
